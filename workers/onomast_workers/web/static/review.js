// The doubtful names of a job, one after another, by keyboard.

import { get, remembering } from "./api.js";
import { Corrector, undoLatest, undoable } from "./corrections.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { card, crumbs, empty, excerpt, meter, mentionHref, outcome, typePill, wikidata } from "./parts.js";

const PAGE = 10;
const KEYS = { "j k": "next, previous", y: "right", "1–9": "choose", n: "NIL", x: "not a name", "/": "search", s: "scope", u: "undo", o: "open" };

export function reviewPage(visit, id) {
  const corrector = new Corrector(visit, id, "everywhere", true);
  const listing = remembering();
  let job, page, first, at;

  const wanted = () => Math.max(Math.trunc(Number(visit.query.at)) || 0, 0);
  const current = () => page.names[at - first];
  const move = (to) => to >= 0 && to < page.total && visit.replace({ at: to || null });

  function queue() {
    const line = ({ name, doubtful }, i) =>
      h("li", { "data-key": name },
        h("button", { onclick: () => move(first + i), "aria-current": first + i === at && "true", tabindex: -1 }, h("bdi", name), h("span.figure", count(doubtful))));
    return card("queue", "Doubtful names", h("span.muted", "mentions under 0.5"), h("ol", page.names.map(line)));
  }

  function doubt() {
    const { name, doubtful, mentions, answers, examples } = current();
    const [answer] = examples[0].mentions;
    const others = answers.slice(1).map((other) => `${other.title ?? other.link} (${count(other.mentions)})`);
    const reach = {
      everywhere: `All ${plural(mentions, "mention")} of this name${mentions > doubtful ? `, ${count(mentions - doubtful)} of which are not in doubt` : ""}${job.collection ? ", and later jobs of the collection" : ""}.`,
      document: `This name in ${examples[0].id}, the first example.`,
      mention: "The first example, and the mentions that refer back to it.",
    }[corrector.scope];
    const step = (text, to) => h("button", { onclick: () => move(to), "aria-disabled": String(to < 0 || to >= page.total) }, text);
    return h("section.doubt.card", { "aria-label": "The name under review", tabindex: -1, "data-home": true },
      h("header",
        h("h2.decision", { "aria-live": "polite" }, h("bdi", name), h("span.muted", " → "), outcome(answer), " ", typePill(answer.type)),
        h("div.choices", h("span.muted", `${count(at + 1)} of ${count(page.total)}`), step("Previous", at - 1), step("Skip", at + 1))),
      h("p.links", meter(answer.confidence), answer.description && h("span", answer.description), wikidata(answer.wikidata_id), others.length > 0 && h("bdi.muted", `Elsewhere: ${others.join(", ")}`)),
      h("div.deciding", h("div.sources", examples.map((source) => excerpt(source))), corrector.render(reach)));
  }

  return {
    async load(signal) {
      job = await get(`jobs/${id}`, {}, signal);
      document.title = `Review of ${job.label} · Onomast`;
      const from = (index) => listing(`jobs/${id}/review`, { after: index - (index % PAGE), limit: PAGE }, job.edition, signal);
      let index = wanted();
      let found = await from(index);
      // Each correction shortens the list.
      if (index >= found.total) found = await from((index = Math.max(found.total - 1, 0)));
      [page, at, first] = [found, index, index - (index % PAGE)];
      if (current()) corrector.about(current().examples[0].mentions[0]);
    },
    onkey(event) {
      if (event.key === "Escape") return document.querySelector("[data-home]")?.focus({ preventScroll: true });
      if (!page || event.target.matches("input[type=search]") || event.ctrlKey || event.metaKey || event.altKey) return;
      const arrows = event.target.matches("input") ? {} : { ArrowDown: 1, ArrowUp: -1 };
      const step = { j: 1, k: -1, ...arrows }[event.key];
      const picks = [...document.querySelectorAll(".picks button")];
      if (event.key in arrows && picks.includes(event.target)) picks[picks.indexOf(event.target) + step]?.focus();
      else if (step) move(Math.min(wanted(), page.total - 1) + step);
      // A key must not decide a name that the reader has not seen.
      else if (event.repeat || visit.busy || (at !== wanted() && wanted() < page.total)) return;
      else if (event.key === "u") undoLatest(visit, id);
      else if (!current()) return;
      else if (event.key === "o") location.assign(mentionHref(id, corrector.answer));
      else if (!corrector.press(event.key)) return;
      event.preventDefault();
    },
    render: () =>
      h("div.page",
        crumbs([job.label, `#/jobs/${id}`], ["Review"]),
        h("header.heading",
          h("h1", "Review"),
          h("span.muted", `${plural(page.total, "name")} in doubt`),
          h("div.buttons",
            undoable(id) && h("button", { onclick: () => undoLatest(visit, id), "data-once": true }, "Undo the latest"),
            h("a.button", { href: `#/jobs/${id}?tab=corrections` }, "Corrections"))),
        current()
          ? [
              h("div.reviewing", doubt(), queue()),
              h("ul.keys.legend", { "aria-label": "Keys" }, Object.entries(KEYS).map(([keys, text]) => h("li", keys.split(" ").map((key) => h("kbd", key)), text))),
            ]
          : h("section.done.card", empty("No answer has a confidence under 0.5."))),
  };
}
