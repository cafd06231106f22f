// The doubtful names of a job, one after another, by keyboard.

import { get, remembering } from "./api.js";
import { Corrector, undoLatest, undoable } from "./corrections.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { card, crumbs, empty, excerpt, meter, mentionHref, outcome, typePill, wikidata } from "./parts.js";

const PAGE = 10;
const KEYS = { "j k": "next, previous", y: "right", "1–9": "choose", n: "NIL", x: "not a name", "/": "search", s: "scope", u: "undo", o: "open" };
const STEPS = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };

export function reviewPage(visit, id) {
  const corrector = new Corrector(visit, id, ["mention", "document", "doubtful", "everywhere"], "doubtful", true);
  const listing = remembering();
  /** Keys that were pressed while the page was not ready for them. */
  const typed = [];
  // The reader's place is a name, since every correction sorts the list anew.
  let job, page, current, following, loadedFor;

  const rank = () => page.first + page.names.indexOf(current);
  const neighbour = (step) => page.names[page.names.indexOf(current) + step];
  const move = (to) => to && visit.replace({ name: to.name });
  const undo = () => undoLatest(visit, id, (name) => name && visit.replace({ name }));

  /** Each key acts on what the one before it has led to, and only once that has been drawn. */
  async function catchUp() {
    while (typed.length && !visit.busy && loadedFor === visit.href({})) {
      const key = typed.shift();
      if (key === "u") await undo();
      else if (!current) continue;
      else if (key in STEPS) move(neighbour(STEPS[key]));
      else if (key === "o") location.assign(mentionHref(id, corrector.answer));
      else if ((await corrector.press(key)) === false) typed.length = 0;
    }
  }

  function queue() {
    const line = (doubt) =>
      h("li", { "data-key": doubt.name },
        h("button", { onclick: () => move(doubt), "aria-current": doubt === current && "true", tabindex: -1 }, h("bdi", doubt.name), h("span.figure", count(doubt.doubtful))));
    return card("queue", "Doubtful names", h("span.muted", "mentions under 0.5"), h("ol", page.names.map(line)));
  }

  function doubt() {
    const [answer] = current.examples[0].mentions;
    const step = (text, to) => h("button", { onclick: () => move(to), "aria-disabled": String(!to) }, text);
    return h("section.doubt.card", { "aria-label": "The name under review", tabindex: -1, "data-home": true },
      h("header",
        h("h2.decision", { "aria-live": "polite" }, h("bdi", current.name), h("span.muted", " → "), outcome(answer), " ", typePill(answer.type)),
        h("div.choices", h("span.muted", `${count(rank() + 1)} of ${count(page.total)}`), step("Previous", neighbour(-1)), step("Skip", neighbour(1)))),
      h("p.links", meter(answer.confidence), answer.description && h("span", answer.description), wikidata(answer.wikidata_id)),
      h("div.deciding", h("div.sources", current.examples.map((source) => excerpt(source))), corrector.render()));
  }

  return {
    async load(signal) {
      const asked = visit.query.name;
      job = await get(`jobs/${id}`, {}, signal);
      document.title = `Review of ${job.label} · Onomast`;
      // Until the server has said whether a correction was made, the page stays on its name.
      if (visit.unconfirmed) return void (loadedFor = visit.href({}));
      let found, shown;
      for (const name of new Set([asked, following, undefined])) {
        found = await listing(`jobs/${id}/review`, { name, limit: PAGE }, job.edition, signal);
        if ((shown = found.names[name === undefined ? 0 : found.at])) break;
      }
      if (shown) await corrector.about(shown.examples[0].mentions[0], job, signal);
      if (signal.aborted) return;
      const at = found.names.indexOf(shown);
      if (shown?.name !== current?.name) following = (found.names[at + 1] ?? found.names[at - 1])?.name;
      [page, current] = [found, shown];
      if (shown?.name !== asked) visit.note({ name: shown?.name });
      loadedFor = visit.href({});
    },
    drawn: () => setTimeout(catchUp),
    onkey(event) {
      const { key, target } = event;
      if (key === "Escape") return document.querySelector("[data-home]")?.focus({ preventScroll: true });
      if (!page || target.matches("input[type=search]") || event.ctrlKey || event.metaKey || event.altKey) return;
      const picks = [...document.querySelectorAll(".picks button")];
      if (key.startsWith("Arrow") && target.matches("input")) return;
      if (key.startsWith("Arrow") && key in STEPS && picks.includes(target)) picks[picks.indexOf(target) + STEPS[key]]?.focus();
      else if (!(key in STEPS) && !/^[ynxsuo/1-9]$/.test(key)) return;
      // A key that is held down decides once, and what follows a slash is a search.
      else if (!(event.repeat && (typed.length || !(key in STEPS))) && !typed.includes("/")) {
        typed.push(key);
        catchUp();
      }
      event.preventDefault();
    },
    render: () =>
      h("div.page",
        crumbs([job.label, `#/jobs/${id}`], ["Review"]),
        h("header.heading",
          h("h1", "Review"),
          h("span.muted", `${plural(page.total, "name")} in doubt`),
          h("div.buttons",
            undoable(id) && h("button", { onclick: undo, "data-once": true }, "Undo the latest"),
            h("a.button", { href: `#/jobs/${id}?tab=corrections` }, "Corrections"))),
        current
          ? [
              h("div.reviewing", doubt(), queue()),
              h("ul.keys.legend", { "aria-label": "Keys" }, Object.entries(KEYS).map(([keys, text]) => h("li", keys.split(" ").map((key) => h("kbd", key)), text))),
            ]
          : h("section.done.card", empty("No answer has a confidence under 0.5."))),
  };
}
