// Small pieces that several pages show.

import { search } from "./api.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { lastSeen } from "./places.js";

const TYPING_MS = 250;

export const TYPES = {
  PER: ["Person", "People"],
  ORG: ["Organisation", "Organisations"],
  GPE: ["Country or town", "Countries and towns"],
  LOC: ["Place", "Other places"],
  WORK: ["Work", "Works"],
  EVENT: ["Event", "Events"],
  UKN: [null, "Of no known type"],
};

export const card = (name, title, aside, ...body) =>
  h(`section.${name}.card`, { "aria-label": title }, h("header", h("h2", title), aside), body);

export const tile = (label, value, note) => h("div.tile", h("dt", label), h("dd", h("b", value), h("span.muted", note ?? "")));

export const pill = (tone, text) => h("span.pill", { class: tone }, text);

export const empty = (text) => h("p.empty", text);

/** A sentence of the server's, with its `commands` set as code. */
export const sentence = (text) => text.split("`").map((piece, i) => (i % 2 ? h("code", piece) : piece));

export const crumbs = (...links) =>
  h("nav.crumbs", { "aria-label": "Breadcrumbs" },
    [["Overview", "#/"], ...links].map(([text, href]) => (href ? h("a", { href: lastSeen(href) }, h("bdi", text)) : h("span", h("bdi", text)))));

/** Parts are [class, share of the whole]. */
export const bar = (attributes, ...parts) =>
  h("div.bar", attributes, parts.map(([tone, share]) => h(`i.${tone}`, { style: `width:${100 * (share || 0)}%` })));

export const legend = (...entries) =>
  h("ul.legend", entries.map(([tone, text, n]) => h("li", h(`i.${tone}`), text, n != null && h("b", count(n)))));

export const meter = (share) =>
  h("span.meter", bar({ "aria-hidden": "true" }, [share < 0.5 ? "doubt" : "accent", share]), share.toFixed(2));

/** Columns are titles, or [title, class]. On a phone each row becomes a block, and its cells show their titles. */
export function table(columns, rows) {
  const heads = columns.map((column) => [column].flat());
  return h("table",
    h("thead", h("tr", heads.map(([title, kind]) => h("th", { scope: "col", class: kind }, title)))),
    h("tbody", rows.map(([key, ...cells]) =>
      h("tr", { "data-key": key }, cells.map((cell, i) => h("td", { class: heads[i][1], "data-title": heads[i][0] }, h("div", cell)))))));
}

export const typePill = (type) => TYPES[type]?.[0] && h("span.type.pill.plain", { title: type }, TYPES[type][0]);

/** The short description, on a line under its entity. */
export const gloss = ({ description }) => description && h("p.gloss.muted", { title: description }, description);

const outside = (href, text) => h("a", { href, rel: "noreferrer", target: "_blank" }, text);

export const article = (url) => /^https?:/.test(url ?? "") && outside(url, "Open the article");

export const wikidata = (id) => id && outside(`https://www.wikidata.org/wiki/${encodeURIComponent(id)}`, id);

/** Of a row of the entity table. An unknown entity goes by its usual name, and a person by a full form of it. */
export function nameOf({ title, type, names }) {
  const usual = names[0].name;
  const full = type === "PER" && !usual.includes(" ") && names.find(({ name }) => name.endsWith(` ${usual}`))?.name;
  return title ?? (full || usual);
}

export const entityName = (entity, href) =>
  h("a.entity", { href, title: entity.description }, h("bdi", nameOf(entity)), !entity.title && [" ", pill("nil", entity.link)]);

/** With `jobId`, it leads to the entity's page. */
export function outcome(answer, jobId = null) {
  if (answer.error) return h("span.bad", answer.error);
  const link = answer.link ?? answer.nil_cluster;
  const text = answer.link ? h("bdi.entity", answer.title ?? answer.link) : pill("nil", link ?? "NIL");
  return [
    jobId && link ? h("a.plainly", { href: `#/jobs/${jobId}/entities/${encodeURIComponent(link)}`, title: answer.description }, text) : text,
    answer.link && answer.kb_id && h("span.id", answer.kb_id),
    answer.corrected && [" ", pill("good", "Corrected")],
  ];
}

export const mentionHref = (jobId, answer) =>
  `#/jobs/${jobId}/documents/${answer.document}${search({ at: answer.start, query: answer.query_id })}`;

export const mention = (jobId, answer) =>
  answer.document == null ? h("bdi", answer.name) : h("a", { href: mentionHref(jobId, answer) }, h("bdi", answer.name));

export const keptFields = (fields) =>
  h("dl.kept", Object.entries(fields).map(([name, value]) =>
    value != null && String(value) !== "" && h("div", h("dt", name), h("dd", h("bdi", [value].flat().join(", "))))));

/** Some of a document's mentions in their context. `extra` may add a control to each. */
export function excerpt(source, extra = () => null) {
  const line = (answer) =>
    h("p.context", { "data-key": answer.query_id },
      h("span.words", { dir: "auto" },
        answer.before,
        h("a", { href: mentionHref(source.job, answer) }, h(answer.link ? "mark.linked" : "mark.nil", { class: answer.confidence < 0.5 && "doubtful" }, answer.name)),
        answer.after),
      extra(source, answer));
  return h("article.source", { "data-key": `${source.job} ${source.document}` },
    h("header",
      h("a.id", { href: mentionHref(source.job, source.mentions[0]), tabindex: -1 }, source.id),
      keptFields(source.fields),
      source.total > 1 && h("span.muted", plural(source.total, "mention"))),
    source.mentions.map(line));
}

let typing;

/** It reports its text once the typing pauses. */
export function searchBox(label, placeholder, value, change) {
  const oninput = ({ target }) => {
    clearTimeout(typing?.target === target ? typing.timer : null);
    target.dataset.typing = "";
    const report = () => {
      delete target.dataset.typing;
      if (target.isConnected) change(target.value);
    };
    typing = { target, timer: setTimeout(report, TYPING_MS) };
  };
  return h("input", { type: "search", maxlength: 200, value: value ?? "", oninput, placeholder, "aria-label": label, "data-key": label });
}

/** Pages go by cursor, so the way back is the list of the cursors passed, which the URL keeps. */
export class Pager {
  constructor(visit) {
    this.visit = visit;
  }

  get trail() {
    return this.visit.query.after?.split("~") ?? [];
  }

  get after() {
    return this.trail.at(-1);
  }

  render(next) {
    const { trail } = this;
    if (!trail.length && !next) return null;
    const step = (text, enabled, to) =>
      h("button", { "aria-disabled": String(!enabled), onclick: () => enabled && this.visit.turn({ after: to.join("~") }) }, text);
    return h("nav.pager", { "aria-label": "Pages" },
      step("Previous", trail.length > 0, trail.slice(0, -1)),
      h("span.muted", `Page ${trail.length + 1}`),
      step("Next", Boolean(next), [...trail, next]));
  }
}

/** Options are an object of texts by value, or a list of [value, text]. */
export const chooser = (label, value, options, choose) =>
  h("select", { "aria-label": label, "data-key": label, onchange: (event) => choose(event.target.value) },
    (Array.isArray(options) ? options : Object.entries(options)).map(([option, text]) => h("option", { value: option, selected: option === (value ?? "") }, text)));
