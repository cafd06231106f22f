import { get } from "./api.js";
import { histogram, speed } from "./charts.js";
import { correctionList } from "./corrections.js";
import { h } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { EARLIER, action, isRetrying, lossNote, lossOf, progress, save, share, state } from "./jobs.js";
import { answersTab, clustersTab, problemsTab } from "./listings.js";
import { card, chooser, crumbs, legend, sentence } from "./parts.js";

const FORMATS = { jsonl: "JSON Lines", csv: "CSV", parquet: "Parquet", tac2012: "TAC 2012", tac2013: "TAC 2013", tac2014: "TAC 2014" };

export function jobPage(visit, id) {
  const tabs = {
    answers: answersTab(visit, id),
    clusters: clustersTab(visit, id),
    corrections: correctionList(visit, `jobs/${id}`),
    problems: problemsTab(visit, id),
  };
  let job, shown, format;

  function heading() {
    format ??= job.raw ? "jsonl" : "tac2013";
    return h("header.heading",
      h("h1", job.label),
      state(job),
      h("div.buttons",
        job.actions.map((name) => action(visit, job, name)),
        job.exportable && [
          h("a.button.primary", { href: `#${visit.path}/entities` }, "Entities"),
          h("a.button", { href: `#${visit.path}/review`, "data-key": "review" }, "Review"),
          chooser("Format", format, FORMATS, (chosen) => (format = chosen)),
          h("button", { onclick: () => save(visit, job, format), "data-key": "download" }, "Download"),
        ]));
  }

  function links() {
    const problems = job.dead_letters + job.rejected + job.lookups.failed + job.lookups.unasked;
    const link = (tab, text, n) =>
      h("a", { href: `#${visit.path}?tab=${tab}`, "aria-current": tab === shown && "page" }, text, n != null && [" ", h("span.muted", count(n))]);
    return h("nav.tabs", { "aria-label": "Results" },
      link("answers", "Answers", job.answered),
      link("clusters", "NIL clusters", job.clusters),
      link("corrections", "Corrections"),
      link("problems", "Problems", problems));
  }

  return {
    async load(signal) {
      const tab = Object.hasOwn(tabs, visit.query.tab) ? visit.query.tab : "answers";
      job = await get(`jobs/${id}`, {}, signal);
      document.title = `${job.label} · Onomast`;
      await tabs[tab].load(job, signal, () => (shown = tab));
      shown = tab;
    },
    render: () =>
      h("div.page",
        crumbs([job.label]),
        heading(),
        job.hindrances.map((text) => h("p.callout", sentence(text))),
        lossNote(job, `#${visit.path}?tab=problems`),
        isRetrying(job) && job.exportable && h("p.callout.mild", { "data-key": "earlier" }, EARLIER),
        h("div.pair", summary(job), confidence(job)),
        h("section.results.card", links(), tabs[shown].render(job))),
  };
}

function summary(job) {
  const { lookups } = job;
  const asked = ["pending", "suggested", "no_suggestion", "failed", "unasked"]
    .filter((name) => lookups[name])
    .map((name) => `${count(lookups[name])} ${name.replace("no_", "with no ")}`);
  const facts = {
    Job: [h("code", job.id), ` submitted ${moment(job.created_at)}`],
    Corpus: `${plural(job.documents, "document")}, ${plural(job.queries, "query", "queries")}`,
    Model: job.model_description,
    "Kept fields": job.kept.join(", "),
    "Not read": job.unread_fields.length > 0 && sentence(`${job.unread_fields.join(", ")}. Name a field with \`--text-field\` to link it.`),
    "Left out": job.left_out.length > 0 && sentence(job.left_out.join(". ") + "."),
    Language: job.foreign_documents > 0 && `${plural(job.foreign_documents, "document is", "documents are")} not in the KB's language.`,
    "Web lookups": job.lookup_url ? asked.join(", ") || "None needed" : `Off. They might have helped ${plural(lookups.names, "name")}.`,
    Collection: job.collection && h("a", { href: `#/collections/${encodeURIComponent(job.collection)}` }, job.collection),
  };
  return card("summary", "Progress", job.rate ? h("span.live.muted", `${speed(job.rate)} answers a second`) : null,
    progress(job),
    legend(
      ["linked", `Linked (${share(job, job.linked)})`, job.linked],
      ["nil", `NIL (${share(job, job.nil)})`, job.nil],
      ["failed", job.loss.lost ? `Lost: ${lossOf(job)}` : "None lost"]),
    h("dl.facts", Object.entries(facts).map(([name, value]) => value && [h("dt", name), h("dd", value)])));
}

const confidence = (job) =>
  card("confidence", "Confidence", h("span.muted", `tallest bar: ${plural(Math.max(...job.histogram), "answer")}`),
    histogram(job.histogram),
    h("div.axis", ["0", "0.5", "1"].map((text) => h("span", text))));
