import { get } from "./api.js";
import { isStalled } from "./banner.js";
import { histogram, speed, throughputChart } from "./charts.js";
import { h } from "./dom.js";
import { bytes, compact, count, moment, plural } from "./format.js";
import { action, progress, save, share, state } from "./jobs.js";
import { Pager, card, chooser, empty, legend, sentence, table, tile } from "./parts.js";
import { pipeline } from "./pipeline.js";

const MOST_TROUBLED = 500;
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
        get("overview", { seconds: visit.query.seconds, troubled: visit.query.troubled }, signal),
        get("jobs", { after: pager.after, limit: 10 }, signal),
      ]);
      document.title = `${isStalled() ? "Stalled · " : overview.jobs.running ? `${overview.jobs.running} running · ` : ""}Onomast`;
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
          attention(visit, overview)),
        card("jobs", "Jobs", legend(["linked", "Linked"], ["nil", "NIL"], ["failed", "Lost"]),
          h("div.paged", { tabindex: -1 }, jobs(visit, listed.jobs)), pager.render(listed.next)),
        overview.collections.length > 0 && collections(overview.collections)),
  };
}

function tiles({ rate, jobs, answers, workers, hosts, store }) {
  const total = answers.linked + answers.nil + answers.failed;
  const others = ["paused", "failed", "done"].filter((name) => jobs[name]).map((name) => `${count(jobs[name])} ${name}`);
  return h("dl.tiles",
    tile("Answers a second", isStalled() ? "–" : speed(rate), "over the last half minute"),
    tile("Running jobs", count(jobs.running), others.join(" · ")),
    tile("Workers", count(workers), workers ? `on ${plural(hosts, "host")}` : "none is running"),
    tile("Answers so far", total < 1e6 ? count(total) : compact(total), total ? `${compact(answers.linked)} linked · ${compact(answers.nil)} NIL` : ""),
    tile("Store", bytes(store.bytes), store.kind));
}

function attention(visit, { troubled, troubled_total: total }) {
  const line = (kind, name, error) => h("li", h("span.muted", `${kind} `), h("bdi", name), h("span.cause", error));
  const reason = (text) => h("li.reason.bad", text);
  const entry = (job) =>
    h("article", { "data-key": job.id },
      h("header",
        h("div",
          h("a", { href: `#/jobs/${job.id}?tab=problems` }, job.label),
          h("p.muted", [
            job.error && "The job failed",
            job.rejected && `${count(job.rejected)} rejected`,
            job.dead_letters && plural(job.dead_letters, "dead letter"),
            job.lookups.failed && plural(job.lookups.failed, "failed lookup"),
            job.lookups.unasked && plural(job.lookups.unasked, "unasked lookup"),
          ].filter(Boolean).join(" · "))),
        job.actions.includes("retry") && action(visit, job, "retry")),
      h("ul",
        job.error && reason(job.error),
        job.first_rejections.map(reason),
        job.first_dead_letters.map((letter) => line("document", letter.doc_id, letter.error)),
        job.first_lookups.map((lookup) => line("lookup", lookup.name, lookup.error ?? "Not asked in time."))));
  const more = total > troubled.length && troubled.length < MOST_TROUBLED &&
    h("button", { onclick: () => visit.replace({ troubled: MOST_TROUBLED }) }, "Show all");
  const counted = total > troubled.length ? `The newest ${count(troubled.length)} of ${count(total)} jobs ` : plural(total, "job");
  return card("attention", "Needs attention", total > 0 && h("span.muted", counted, more),
    total ? h("div.scroll", { tabindex: 0 }, troubled.map(entry)) : empty("No job has lost any input or lookup."));
}

function jobs(visit, jobs) {
  if (!jobs.length) return empty(sentence("No jobs yet. `onomast link` and `onomast submit` make one."));
  const columns = ["Job", "State", ["Progress", "wide"], ["Linked", "number"], ["NIL", "number"], ["Confidence", "spark"], ["", "buttons"]];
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
      job.exportable && h("button", { onclick: () => save(visit, job), "data-key": "download", "aria-label": `Download ${job.label}` }, "Download"),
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
