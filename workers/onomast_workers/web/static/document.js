// A document with its mentions marked, and the explanation of the chosen one.

import { Refusal, get } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { card, crumbs, empty, legend, meter, outcome, pill, sentence } from "./parts.js";

export function documentPage(visit, id, number) {
  let job, shown, explained, loaded;

  async function explain(signal) {
    const { query, position } = visit.query;
    const wanted = JSON.stringify([query, position, job.finished_at]);
    if (explained?.wanted === wanted) return;
    explained = query && { waiting: true };
    if (!query) return;
    visit.draw();
    document.querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
    try {
      explained = { wanted, ...(await get(`jobs/${id}/explanation`, { query_id: query, position }, signal)) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      explained = { wanted, refusal: error.message };
    }
  }

  function turn() {
    const link = (text, at) => h("a", { href: visit.href({ at, query: null, position: null }) }, text);
    return (shown.start > 0 || shown.end < shown.characters) &&
      h("nav.pager", { "aria-label": "Parts of the document" },
        shown.start > 0 && link("Earlier", shown.start - 1),
        h("span.muted", `Characters ${count(shown.start)} to ${count(shown.end)} of ${count(shown.characters)}`),
        shown.end < shown.characters && link("Later", shown.end));
  }

  return {
    async load(signal) {
      job = await get(`jobs/${id}`, {}, signal);
      const wanted = JSON.stringify([visit.query.at, job.finished_at, job.linked + job.nil]);
      if (loaded !== wanted) shown = await get(`jobs/${id}/documents/${number}`, { at: visit.query.at }, signal);
      loaded = wanted;
      document.title = `${shown.id} · Onomast`;
      await explain(signal);
    },
    render: () =>
      h("div.page",
        crumbs([job.label, `#/jobs/${id}`], [shown.id]),
        h("header.heading", h("h1", shown.id)),
        h("div.reading",
          card("document", "Document", legend(["linked", "Linked"], ["nil", "NIL"], ["doubt", "Confidence under 0.5"]),
            h("div.text", { dir: "auto" }, marked(visit, shown)), turn()),
          explanation(visit, explained))),
  };
}

function marked(visit, { text, start, mentions }) {
  // Offsets count code points, and a JavaScript string does not.
  const characters = Array.from(text);
  const slice = (from, to) => characters.slice(from, to).join("").replaceAll("\u2060", "").replace(/\n\s*\n\s*/g, "\n\n");
  const pieces = [];
  let at = 0;
  for (const answer of mentions) {
    const [from, to] = [answer.start - start, answer.end - start];
    const choose = () => visit.replace({ query: answer.query_id, position: answer.position });
    const attributes = {
      role: "button",
      tabindex: 0,
      title: answer.title ?? answer.nil_cluster ?? "NIL",
      class: answer.confidence < 0.5 && "doubtful",
      "aria-pressed": String(answer.query_id === visit.query.query),
      onclick: choose,
      onkeydown(event) {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        choose();
      },
    };
    const mark = (label) => h(`mark.${answer.error ? "failed" : answer.link ? "linked" : "nil"}`, attributes, label);
    if (from < at) {
      // It overlaps the mention before, which has the text.
      pieces.push(h("sup", mark(answer.name)));
    } else {
      pieces.push(at ? slice(at, from) : slice(0, from).trimStart(), mark(slice(from, to)));
      at = to;
    }
  }
  return [...pieces, slice(at).trimEnd()];
}

function explanation(visit, explained) {
  const close = () => visit.replace({ query: null, position: null });
  const frame = (...body) =>
    card(explained ? "explanation.open" : "explanation", "Explanation",
      explained ? h("button.quiet", { onclick: close }, "Close") : null, h("div", { "aria-live": "polite" }, body));
  if (!explained) return frame(empty("Choose a mention to see why it got its answer."));
  if (explained.waiting) return frame(empty("Linking it again…"));
  if (explained.refusal) return frame(h("p.callout", sentence(explained.refusal)));
  const { answer, verdict, expansions, candidates, ranker } = explained;
  const article = /^https?:/.test(answer.url ?? "") && h("a", { href: answer.url, rel: "noreferrer", target: "_blank" }, "Open the article");
  return frame(
    h("p.decision", h("bdi", answer.name), h("span.muted", " → "), outcome(answer)),
    h("p.verdict", verdict),
    h("dl.facts",
      h("dt", "Confidence"), h("dd", meter(answer.confidence)),
      h("dt", "Ranker"), h("dd", ranker),
      expansions.length > 0 && [h("dt", "Also read as"), h("dd", expansions.join(" · "))],
      article && [h("dt", "Wikipedia"), h("dd", article)]),
    h("h3", "Candidates"),
    candidates.map(candidate));
}

function candidate({ title, score, origins, features }) {
  const figure = (value) => (value == null ? "–" : String(Number(value.toPrecision(3))));
  return h("details", { "data-key": title ?? "" },
    h("summary",
      h("span", title ?? pill("nil", "NIL"), h("span.muted", origins.join(", "))),
      score != null && score >= 0 && score <= 1 ? meter(score) : h("span.meter", figure(score))),
    h("dl.facts.features", Object.entries(features).map(([name, value]) => [h("dt", name), h("dd", figure(value))])));
}
