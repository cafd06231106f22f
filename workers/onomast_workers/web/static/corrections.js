// Making, listing and undoing corrections.

import { attempt, download, get, post, remembering, remove } from "./api.js";
import { h } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { Pager, empty, searchBox, sentence, table, typePill } from "./parts.js";

const CANDIDATES_OFFERED = 5;
const KINDS_OF_MENTION_LISTED = 12;
const SCOPES = { mention: "This mention", document: "This document", doubtful: "Where in doubt", everywhere: "Everywhere" };
const MISFITS = { entity: "It no longer fits: the KB lacks its entity.", mention: "It no longer fits: its document has lost that mention." };

/** This tab's corrections, the latest last: each one's path, and the name that it was about. They outlast a reload. */
const made = () => JSON.parse(sessionStorage.getItem("corrections") ?? "[]");
const keep = (corrections) => sessionStorage.setItem("corrections", JSON.stringify(corrections.slice(-200)));

const effect = ({ mentions, documents }) => `${plural(mentions, "mention")} in ${plural(documents, "document")}`;

/**
 * Resolves to whether it was made. If no reply comes, the server may have made it all the same. So the next
 * choice on the page sends that very request again, and its token keeps the server from making it twice.
 */
export async function correct(visit, job, body, then = null) {
  let saved = false;
  await visit.act(async () => {
    const token = [...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36)).join("");
    const request = visit.unconfirmed ?? { job, body: { ...body, token }, then };
    visit.unconfirmed = null;
    const correction = await post(`jobs/${request.job}/corrections`, request.body).catch((error) => {
      if (!(error.status < 500)) visit.unconfirmed = request;
      throw error;
    });
    const path = `jobs/${request.job}/corrections/${correction.id}`;
    keep([...made(), { path, name: correction.rows[0].name }]);
    request.then?.();
    saved = true;
    return [`${correction.summary} Changed: ${effect(correction)}.`, h("button", { onclick: () => undo(visit, path), "data-once": true }, "Undo")];
  });
  return saved;
}

function undo(visit, path, then = null) {
  return visit.act(async () => {
    const forget = () => keep(made().filter((each) => each.path !== path));
    const { summary } = await remove(path).catch((error) => {
      if (error.status === 404) forget();
      throw error;
    });
    then?.(made().find((each) => each.path === path)?.name);
    forget();
    return `Undone: ${summary}`;
  });
}

export const undoable = (job) => made().findLast(({ path }) => path.startsWith(`jobs/${job}/`))?.path;

export const undoLatest = (visit, job, then) => undoable(job) && undo(visit, undoable(job), then);

/** The controls for one answer. With `keyed`, each button shows the key that `press` takes for it. */
export class Corrector {
  constructor(visit, job, scopes, usualScope, keyed = false) {
    Object.assign(this, { visit, job, scopes, usualScope, keyed, reaching: remembering(attempt) });
  }

  /** It is part of the page's address, so that Back and a reload keep it. */
  get scope() {
    return this.scopes.includes(this.visit.query.scope) ? this.visit.query.scope : this.usualScope;
  }

  /** Asks what a choice for this answer would change. */
  async about(answer, job, signal) {
    const { scope } = this;
    const reply = job.exportable && !answer.error && (await this.reaching(`jobs/${this.job}/reach`, { position: answer.position, scope }, job.edition, signal));
    // A search belongs to the answer that it was made for.
    if (answer.query_id !== this.answer?.query_id) [this.search, this.found] = ["", null];
    Object.assign(this, { answer, reach: reply && { ...reply, scope }, inCollection: Boolean(job.collection) });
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
      .map((each) => ({ link: each.link ?? each.kb_id ?? each.title, title: each.title, score: each.score }));
  }

  /** For a key that makes a correction, it resolves to whether that was made. */
  press(key) {
    const link = { y: this.answer.link ?? "NIL", n: "NIL", x: "IGNORE" }[key] ?? this.options[Number(key) - 1]?.link;
    if (link) return this.choose(link);
    if (key === "/") document.querySelector(".corrector input[type=search]").focus();
    if (key === "s") this.rescope(this.scopes[(this.scopes.indexOf(this.scope) + 1) % this.scopes.length]);
  }

  rescope(scope) {
    this.visit.replace({ scope: scope === this.usualScope ? null : scope });
  }

  /** Every mention that a choice would change, by what it shows now. */
  reached() {
    const { reach, refusal, scope } = this.reach || {};
    if (refusal) return h("p.callout", sentence(refusal.error));
    if (scope !== this.scope) return h("div.reach.muted", "Counting the mentions…");
    const total = (some) => some.reduce((sum, each) => sum + each.mentions, 0);
    const line = ({ name, link, title, state, carried, elsewhere, mentions }) =>
      h("li", { class: state === "confident" && "warn" },
        `${count(mentions)} × `, h("bdi", name), state === "left out" ? ", now left out" : [" → ", h("bdi", title ?? link ?? "NIL"), `, ${state}`],
        carried && ", referring back to it", elsewhere && ", in other jobs");
    const [named, rest] = [reach.filter((each) => !each.carried), reach.slice(KINDS_OF_MENTION_LISTED)];
    const later = this.inCollection && ["doubtful", "everywhere"].includes(scope) ? ", and its like in later jobs" : "";
    return h("div.reach.muted",
      h("p", `A choice changes ${plural(total(reach), "mention")}${later}.`, named.length < reach.length && ` “Not a name” and moving out change only the ${count(total(named))} with this name.`),
      h("ul", reach.slice(0, KINDS_OF_MENTION_LISTED).map(line)),
      rest.length > 0 && h("details", h("summary", `${count(total(rest))} more`), h("ul", rest.map(line))));
  }

  render() {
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
        this.scopes.map((scope) =>
          h("label", h("input", { type: "radio", name: "scope", checked: scope === this.scope, onchange: () => this.rescope(scope) }), SCOPES[scope])),
        key("s")),
      this.reached(),
      this.visit.unconfirmed && h("p.callout", { role: "alert" }, "The server has not confirmed your last choice. ", h("button", { onclick: () => correct(this.visit), "data-once": true }, "Try again")),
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
    [h("bdi", correction.summary), base.startsWith("jobs/") && base !== `jobs/${correction.job}` && h("p.muted", "Inherited from the collection"),
      correction.no_longer_fits && h("p.warn", MISFITS[correction.no_longer_fits])],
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
        page.corrections.length > 0 && table(["Correction", ["Mentions here", "number"], ["Made", "number"], ["", "buttons"]], page.corrections.map(row)),
        pager.render(page.next));
    },
  };
}
