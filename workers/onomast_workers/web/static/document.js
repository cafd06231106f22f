// A document with its mentions marked, and the chosen one's explanation and correction.

import { attempt, get, remembering } from "./api.js";
import { Corrector, correct } from "./corrections.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { article, card, crumbs, empty, keptFields, legend, meter, outcome, pill, sentence, typePill, wikidata } from "./parts.js";

export function documentPage(visit, id, number) {
  const corrector = new Corrector(visit, id, ["mention", "document", "everywhere"], "mention");
  const part = remembering();
  let job, shown, chosen, explained, focused;

  const choose = (answer) => visit.replace({ query: answer?.query_id, position: null });
  const markOf = (queryId) => [...document.querySelectorAll("mark[role]")].find((mark) => mark.dataset.query === queryId);

  async function explain(signal) {
    const wanted = JSON.stringify([chosen?.query_id, job.finished_at, job.edition]);
    if (!chosen || explained?.wanted === wanted) return;
    explained = null;
    visit.draw();
    explained = { wanted, ...(await attempt(`jobs/${id}/explanation`, { query_id: chosen.query_id, position: chosen.position }, signal)) };
  }

  function turn() {
    const step = (text, at) => h("button", { onclick: () => visit.turn({ at, query: null }), "data-key": text }, text);
    return (shown.start > 0 || shown.end < shown.characters) &&
      h("nav.pager", { "aria-label": "Parts of the document" },
        shown.start > 0 && step("Earlier", shown.start - 1),
        h("span.muted", `Characters ${count(shown.start)} to ${count(shown.end)} of ${count(shown.characters)}`),
        shown.end < shown.characters && step("Later", shown.end));
  }

  function panel() {
    if (!chosen) return card("explanation", "Explanation", null, empty("Choose a mention to see why it got its answer, or to correct it."));
    const step = (label, text, by) => {
      const to = shown.mentions[shown.mentions.indexOf(chosen) + by];
      return h("button.quiet", { onclick: () => to && choose(to), "aria-label": label, title: label, "aria-disabled": String(!to) }, text);
    };
    return h("section.explanation.open.card", { "aria-label": "Explanation", tabindex: -1, "data-home": true },
      h("header",
        h("h2", "Explanation"),
        h("div.steps", step("Previous mention", "←", -1), step("Next mention", "→", 1), h("button.quiet", { onclick: () => choose(null), title: "Esc" }, "Close"))),
      decision(chosen, job.exportable && id),
      h("div.verdict", { "aria-live": "polite" },
        !explained ? h("p.muted", "Linking it again…") : explained.refusal ? h("p.callout", sentence(explained.refusal.error)) : h("p", explained.verdict)),
      ["done", "deleted"].includes(job.state) && !chosen.error && h("section.correcting", h("h3", "Correct it"), corrector.render(), unknown()),
      explained?.candidates && reasons(explained));
  }

  const unknown = () =>
    chosen.nil_cluster &&
      h("div.choices",
        h("button", { onclick: () => correct(visit, id, { move_out: chosen.position, scope: corrector.scope }), "data-once": true }, `Move out of ${chosen.nil_cluster}`),
        h("a.button", { href: `#/jobs/${id}/entities/${chosen.nil_cluster}` }, "Merge with another unknown"));

  return {
    async load(signal) {
      job = await get(`jobs/${id}`, {}, signal);
      const version = [job.finished_at, job.linked + job.nil, job.edition];
      shown = await part(`jobs/${id}/documents/${number}`, { at: visit.query.at }, version, signal);
      document.title = `${shown.id} · Onomast`;
      const wanted = shown.mentions.find((answer) => answer.query_id === visit.query.query);
      if (wanted) await corrector.about(wanted, job, signal);
      chosen = wanted;
      await explain(signal);
    },
    // The focus goes into the explanation when it opens, and back to the mention when it closes.
    drawn() {
      if (focused === chosen?.query_id) return;
      const open = document.querySelector(".explanation.open");
      if (!open) (markOf(focused) ?? document.querySelector(".text")).focus({ preventScroll: true });
      else if (!open.contains(document.activeElement)) open.focus({ preventScroll: true });
      focused = chosen?.query_id;
      markOf(focused)?.scrollIntoView({ block: "nearest" });
    },
    onkey(event) {
      if (event.key === "Escape" && chosen && !(event.target.type === "search" && event.target.value)) choose(null);
    },
    render: () =>
      h("div.page",
        crumbs([job.label, `#/jobs/${id}`], [shown.id]),
        h("header.heading", h("h1", h("bdi", shown.id)), keptFields(shown.fields)),
        h("div.reading",
          card("document", "Document", legend(["linked", "Linked"], ["nil", "NIL"], ["doubt", "Confidence under 0.5"]),
            h("div.text.paged", { dir: "auto", tabindex: -1 }, marked(shown, chosen, choose)), turn()),
          panel())),
  };
}

function marked({ text, start, mentions }, chosen, choose) {
  // Offsets count code points, and a JavaScript string does not.
  const characters = Array.from(text);
  const slice = (from, to) => characters.slice(from, to).join("").replace(/[\u2060\0-\x08\x0e-\x1f]/g, "").replace(/\n\s*\n\s*/g, "\n\n");
  const pieces = [];
  let at = 0;
  for (const answer of mentions) {
    const [from, to] = [answer.start - start, answer.end - start];
    const attributes = {
      role: "button",
      tabindex: 0,
      title: answer.title ?? answer.nil_cluster ?? "NIL",
      class: answer.confidence < 0.5 && "doubtful",
      "aria-pressed": String(answer === chosen),
      "data-query": answer.query_id,
      "data-key": answer.query_id,
      onclick: () => choose(answer),
      onkeydown(event) {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        choose(answer);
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

const decision = (answer, jobId) =>
  h("div.answer",
    h("p.decision", h("bdi", answer.name), h("span.muted", " → "), outcome(answer, jobId)),
    answer.description && h("p.description", answer.description),
    !answer.error && h("p.links", meter(answer.confidence), typePill(answer.type), article(answer.url), wikidata(answer.wikidata_id)));

const reasons = ({ ranker, expansions, candidates }) =>
  h("section.reasons",
    h("h3", "Candidates"),
    h("dl.facts", h("dt", "Ranker"), h("dd", ranker), expansions.length > 0 && [h("dt", "Also read as"), h("dd", expansions.join(" · "))]),
    candidates.map(candidate));

function candidate({ title, score, origins, features }) {
  const figure = (value) => (typeof value === "number" ? String(Number(value.toPrecision(3))) : String(value ?? "–"));
  return h("details", { "data-key": title ?? "" },
    h("summary",
      h("span", title ?? pill("nil", "NIL"), h("span.muted", origins.join(", "))),
      score != null && score >= 0 && score <= 1 ? meter(score) : h("span.meter", figure(score))),
    h("dl.facts.features", Object.entries(features).map(([name, value]) => [h("dt", name), h("dd", figure(value))])));
}
