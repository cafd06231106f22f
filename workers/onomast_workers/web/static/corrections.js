// Making, listing and undoing corrections.

import { attempt, download, get, post, remove } from "./api.js";
import { h } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { Pager, empty, searchBox, sentence, table, typePill } from "./parts.js";

const CANDIDATES_OFFERED = 5;
const SCOPES = { mention: "This mention", document: "This document", everywhere: "Everywhere" };

/** The paths of this tab's corrections, the latest last. */
const made = [];

const effect = ({ mentions, documents }) => `${plural(mentions, "mention")} in ${plural(documents, "document")}`;

export function correct(visit, job, body, then = null) {
  return visit.act(async () => {
    const correction = await post(`jobs/${job}/corrections`, body);
    const path = `jobs/${job}/corrections/${correction.id}`;
    made.push(path);
    then?.();
    return [`${correction.summary} Changed: ${effect(correction)}.`, h("button", { onclick: () => undo(visit, path), "data-once": true }, "Undo")];
  });
}

function undo(visit, path) {
  return visit.act(async () => {
    const { summary } = await remove(path);
    if (made.includes(path)) made.splice(made.indexOf(path), 1);
    return `Undone: ${summary}`;
  });
}

export const undoable = (job) => made.findLast((path) => path.startsWith(`jobs/${job}/`));

export const undoLatest = (visit, job) => undoable(job) && undo(visit, undoable(job));

/** The controls for one answer. With `keyed`, each button shows the key that `press` takes for it. */
export class Corrector {
  constructor(visit, job, scope, keyed = false) {
    Object.assign(this, { visit, job, scope, keyed });
  }

  /** A search belongs to the answer that it was made for. */
  about(answer) {
    if (answer.query_id !== this.answer?.query_id) [this.search, this.found] = ["", null];
    this.answer = answer;
  }

  choose(link) {
    return correct(this.visit, this.job, { position: this.answer.position, link, scope: this.scope }, () => {
      [this.search, this.found] = ["", null];
      // The field would keep its text, and the next key, for as long as it has the focus.
      document.activeElement.closest("[data-home]")?.focus({ preventScroll: true });
    });
  }

  async find(search) {
    this.search = search;
    const { query_id: asked } = this.answer;
    const found = search.trim() ? await attempt(`jobs/${this.job}/kb`, { search, limit: 8 }).catch((error) => ({ refusal: { error: error.message } })) : null;
    if (this.search === search && this.answer.query_id === asked) this.found = found;
    this.visit.draw();
  }

  get options() {
    if (this.found) return this.found.entities ?? [];
    const { candidates, title } = this.answer;
    return candidates
      .filter((each) => each.title !== title)
      .slice(0, CANDIDATES_OFFERED)
      .map((each) => ({ link: each.kb_id ?? each.title, title: each.title, score: each.score }));
  }

  /** Whether the key was one of its own. */
  press(key) {
    const link = { y: this.answer.link ?? "NIL", n: "NIL", x: "IGNORE" }[key] ?? this.options[Number(key) - 1]?.link;
    if (link) this.choose(link);
    else if (key === "/") document.querySelector(".corrector input[type=search]").focus();
    else if (key === "s") this.rescope(Object.keys(SCOPES)[(Object.keys(SCOPES).indexOf(this.scope) + 1) % 3]);
    else return false;
    return true;
  }

  rescope(scope) {
    this.scope = scope;
    this.visit.draw();
  }

  render(reach = null) {
    const { answer, found } = this;
    const key = (text) => this.keyed && h("kbd", { "aria-hidden": "true" }, text);
    const button = (selector, link, shortcut, ...content) =>
      h(selector, { onclick: () => this.choose(link), "data-once": true, "data-key": `${shortcut} ${link}`, "aria-keyshortcuts": this.keyed && shortcut }, key(shortcut), content);
    const option = ({ link, title, type, description, score }, i) =>
      button("button.option", link, String(i + 1),
        h("span.what", h("bdi", title), description && h("span.muted", description)),
        typePill(type),
        score >= 0 && score <= 1 && h("span.muted", score.toFixed(2)));
    const field = searchBox("Search the KB", `Search the KB${this.keyed ? " (/)" : ""}`, this.search, (text) => this.find(text));
    field.onkeydown = async (event) => {
      if (event.key !== "ArrowDown" && event.key !== "Enter") return;
      event.preventDefault();
      if (!this.found || this.search !== event.target.value) await this.find(event.target.value);
      document.querySelector(".corrector .option")?.focus();
    };
    return h("div.corrector",
      h("div.scopes", { role: "radiogroup", "aria-label": "Where the correction holds" },
        Object.entries(SCOPES).map(([scope, text]) =>
          h("label", h("input", { type: "radio", name: "scope", checked: scope === this.scope, onchange: () => this.rescope(scope) }), text)),
        key("s")),
      reach && h("p.reach.muted", reach),
      h("div.choices",
        button("button", answer.link ?? "NIL", "y", "It is right"),
        answer.link && button("button", "NIL", "n", "NIL: not in the KB"),
        button("button", "IGNORE", "x", "Not a name")),
      field,
      found?.refusal && h("p.callout", sentence(found.refusal.error)),
      found?.entities?.length === 0 && h("p.none.muted", "The KB has nothing by that name."),
      h("div.picks", { role: "group", "aria-label": "Link it to" }, this.options.length > 0 && h("p.muted", "Link it to"), this.options.map(option)));
  }
}

/** The corrections of a job or a collection. `base` is its path in the API. */
export function correctionList(visit, base) {
  const pager = new Pager(visit);
  let page;

  const save = (format, text) =>
    h("button", { onclick: () => visit.act(() => download(`${base}/corrections/export`, { format })), "data-key": format }, text);

  const row = (correction) => [
    correction.id,
    [h("bdi", correction.summary), base.startsWith("jobs/") && base !== `jobs/${correction.job}` && h("p.muted", "Inherited from the collection")],
    count(correction.mentions),
    moment(correction.made_at),
    h("button", { onclick: () => undo(visit, `${base}/corrections/${correction.id}`), "data-once": true, "aria-label": `Undo: ${correction.summary}` }, "Undo"),
  ];

  return {
    async load(_, signal) {
      page = await get(`${base}/corrections`, { after: pager.after, limit: 25 }, signal);
    },
    render() {
      if (!page.total && !page.from_file) return empty("No corrections yet. Open a mention in its document, or review the doubtful names.");
      return h("div.corrected.paged", { tabindex: -1 },
        h("div.filters",
          h("p.lead.muted", sentence("The file is for `--corrections` and `onomast train`.")),
          save("csv", "Corrections as CSV"), save("jsonl", "Corrections as JSON Lines")),
        page.from_file > 0 && h("p.muted", sentence(`The job was given ${plural(page.from_file, "row")} by \`--corrections\`. The download has them too.`)),
        page.corrections.length > 0 && table(["Correction", ["Mentions changed", "number"], ["Made", "number"], ["", "buttons"]], page.corrections.map(row)),
        pager.render(page.next));
    },
  };
}
