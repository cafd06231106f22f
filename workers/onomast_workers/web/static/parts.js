// Small pieces that several pages show.

import { search } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";

export const card = (name, title, aside, ...body) =>
  h(`section.${name}.card`, { "aria-label": title }, h("header", h("h2", title), aside), body);

export const tile = (label, value, note) => h("div.tile", h("dt", label), h("dd", h("b", value), h("span.muted", note ?? "")));

export const pill = (tone, text) => h("span.pill", { class: tone }, text);

export const empty = (text) => h("p.empty", text);

/** A sentence of the server's, with its `commands` set as code. */
export const sentence = (text) => text.split("`").map((piece, i) => (i % 2 ? h("code", piece) : piece));

export const crumbs = (...links) =>
  h("nav.crumbs", { "aria-label": "Breadcrumbs" },
    [["Overview", "#/"], ...links].map(([text, href]) => (href ? h("a", { href }, text) : h("span", text))));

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

export function outcome(answer) {
  if (answer.error) return h("span.bad", answer.error);
  if (answer.link) return [h("span.entity", answer.title ?? answer.link), answer.kb_id && h("span.id", answer.kb_id)];
  return pill("nil", answer.nil_cluster ?? "NIL");
}

export function mention(jobId, answer) {
  if (answer.document == null) return h("bdi", answer.name);
  const query = search({ at: answer.start, query: answer.query_id, position: answer.position });
  return h("a", { href: `#/jobs/${jobId}/documents/${answer.document}${query}` }, h("bdi", answer.name));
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
      h("button", { "aria-disabled": String(!enabled), onclick: () => enabled && this.visit.replace({ after: to.join("~") }) }, text);
    return h("nav.pager", { "aria-label": "Pages" },
      step("Previous", trail.length > 0, trail.slice(0, -1)),
      h("span.muted", `Page ${trail.length + 1}`),
      step("Next", Boolean(next), [...trail, next]));
  }
}

export const chooser = (label, value, options, choose) =>
  h("select", { "aria-label": label, onchange: (event) => choose(event.target.value) },
    Object.entries(options).map(([option, text]) => h("option", { value: option, selected: option === (value ?? "") }, text)));
