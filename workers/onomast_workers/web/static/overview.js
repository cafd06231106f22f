import { download, get } from "./api.js";
import { histogram, speed, throughputChart } from "./charts.js";
import { h } from "./dom.js";
import { bytes, compact, count, moment, plural } from "./format.js";
import { action, progress, share, state } from "./jobs.js";
import { Pager, card, chooser, empty, legend, sentence, table, tile } from "./parts.js";
import { pipeline } from "./pipeline.js";

const SPANS = { 180: "3 minutes", 600: "10 minutes", 3600: "1 hour", 21600: "6 hours", 86400: "24 hours", 604800: "7 days" };

export function overviewPage(visit) {
  const pager = new Pager(visit);
  let overview, listed, pointed;

  const point = (index) => {
    pointed = index;
    visit.draw();
  };

  return {
    async load(signal) {
      [overview, listed] = await Promise.all([
        get("overview", { seconds: visit.query.seconds }, signal),
        get("jobs", { after: pager.after, limit: 10 }, signal),
      ]);
      document.title = `${overview.jobs.running ? `${overview.jobs.running} running · ` : ""}Onomast`;
    },
    render: () =>
      h("div.page",
        h("h1.unseen", "Overview"),
        tiles(overview),
        pipeline(overview),
        h("div.pair",
          card("throughput", "Answers a second",
            chooser("Period", visit.query.seconds ?? "600", SPANS, (seconds) => visit.replace({ seconds })),
            throughputChart(overview.throughput, pointed, point)),
          attention(visit, overview.troubled)),
        card("jobs", "Jobs", legend(["linked", "Linked"], ["nil", "NIL"], ["failed", "Failed"]),
          h("div.paged", { tabindex: -1 }, jobs(visit, listed.jobs)), pager.render(listed.next)),
        overview.collections.length > 0 && collections(overview.collections)),
  };
}

function tiles({ rate, jobs, answers, workers, hosts, store }) {
  const total = answers.linked + answers.nil + answers.failed;
  const others = ["paused", "failed", "done"].filter((name) => jobs[name]).map((name) => `${count(jobs[name])} ${name}`);
  return h("dl.tiles",
    tile("Answers a second", speed(rate), "over the last half minute"),
    tile("Running jobs", count(jobs.running), others.join(" · ")),
    tile("Workers", count(workers), workers ? `on ${plural(hosts, "host")}` : "none is running"),
    tile("Answers so far", total < 1e6 ? count(total) : compact(total), total ? `${compact(answers.linked)} linked · ${compact(answers.nil)} NIL` : ""),
    tile("Store", bytes(store.bytes), store.kind));
}

function attention(visit, troubled) {
  const line = (kind, name, error) => h("li", h("span.muted", `${kind} `), h("bdi", name), h("span.cause", error));
  const entry = (job) =>
    h("article", { "data-key": job.id },
      h("header",
        h("div",
          h("a", { href: `#/jobs/${job.id}?tab=problems` }, job.label),
          h("p.muted", [
            job.dead_letters && plural(job.dead_letters, "dead letter"),
            job.lookups.failed && plural(job.lookups.failed, "failed lookup"),
            job.lookups.unasked && plural(job.lookups.unasked, "unasked lookup"),
          ].filter(Boolean).join(" · "))),
        job.actions.includes("retry") && action(visit, job, "retry")),
      h("ul",
        job.first_dead_letters.map((letter) => line("document", letter.doc_id, letter.error)),
        job.first_lookups.map((lookup) => line("lookup", lookup.name, lookup.error ?? "Not asked in time."))));
  return card("attention", "Needs attention", null,
    troubled.length ? h("div.scroll", troubled.map(entry)) : empty("No dead letters and no failed lookups."));
}

function jobs(visit, jobs) {
  if (!jobs.length) return empty(sentence("No jobs yet. `onomast link` and `onomast submit` make one."));
  const columns = ["Job", "State", ["Progress", "wide"], ["Linked", "number"], ["NIL", "number"], ["Confidence", "spark"], ["", "buttons"]];
  const save = (job) => () => visit.act(() => download(`jobs/${job.id}/export`, {}));
  return table(columns, jobs.map((job) => [
    job.id,
    [
      h("a.title", { href: `#/jobs/${job.id}` }, job.label),
      h("p.muted", { title: `Job ${job.id}` }, `${job.settings.ranker} · ${moment(job.created_at)}`),
      job.hindrances.slice(0, 1).map((text) => h("p.warn", sentence(text))),
    ],
    state(job),
    progress(job),
    share(job, job.linked),
    share(job, job.nil),
    histogram(job.histogram),
    [
      job.actions.filter((name) => name !== "retry").map((name) => action(visit, job, name)),
      job.exportable && h("a.button", { href: `#/jobs/${job.id}/entities` }, "Entities"),
      job.exportable && h("button", { onclick: save(job), "data-key": "download", "aria-label": `Download ${job.label}` }, "Download"),
    ],
  ]));
}

const collections = (collections) =>
  card("collections", "Collections", null,
    table(["Collection", ["Unknown entities", "number"], ["Mentions", "number"], ["Since", "number"]],
      collections.map(({ name, clusters, mentions, created_at }) => [
        name,
        h("a.title", { href: `#/collections/${encodeURIComponent(name)}` }, name),
        count(clusters),
        count(mentions),
        moment(created_at),
      ])));
