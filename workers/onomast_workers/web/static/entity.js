// One entity: its names, a chart by a kept field, what it occurs with, and its mentions in context.

import { attempt, remembering } from "./api.js";
import { barChart, columnChart } from "./charts.js";
import { correct } from "./corrections.js";
import { h } from "./dom.js";
import { leaders } from "./entities.js";
import { count, plural } from "./format.js";
import { Pager, article, card, crumbs, empty, entityName, excerpt, nameOf, pill, searchBox, sentence, typePill, wikidata } from "./parts.js";
import { NO_VALUE, Scope, asParameter, groupName, refusal } from "./scopes.js";

const NAMES_SHOWN = 12;
const FEWEST_BARS = 3;

export function entityPage(visit, kind, name, encoded) {
  const scope = new Scope(kind, name);
  const link = decodeURIComponent(encoded);
  const pager = new Pager(visit);
  const [described, charted, listed, searched] = [remembering(), remembering(attempt), remembering(attempt), remembering()];
  let entity, chart, mentions, others, by, usual, similar;

  const regroup = (chosen) => visit.replace({ by: chosen, value: null, after: null });

  /** A date by months, or by days if that gives too few. Otherwise the field with the fewest values. */
  async function usualGrouping(signal) {
    const { fields } = scope.summary;
    const dates = fields.find((field) => field.dates);
    if (!dates) return fields.toSorted((a, b) => (a.values < 2) - (b.values < 2) || a.values - b.values)[0]?.name ?? "";
    const months = await charted("entity/chart", { ...scope.parameters, link, by: `${dates.name}:month` }, scope.summary.version, signal);
    return `${dates.name}:${months.bars?.length < FEWEST_BARS && dates.values > FEWEST_BARS ? "day" : "month"}`;
  }

  function heading() {
    return h("header.about",
      h("div.heading",
        h("h1", h("bdi", nameOf(entity))),
        !entity.title && pill("nil", entity.link),
        typePill(entity.type),
        h("div.buttons", h("a.button", { href: scope.table({ with: entity.link }) }, "All that occurs with it"))),
      entity.description && h("p.description", entity.description),
      h("p.links",
        h("span", h("b", count(entity.mentions)), entity.mentions === 1 ? " mention in " : " mentions in ", h("b", count(entity.documents)), entity.documents === 1 ? " document" : " documents"),
        !entity.title && h("span.muted", "Not in the KB"),
        entity.title && ![entity.title, entity.wikidata_id].includes(entity.link.replaceAll("_", " ")) && h("span.id", entity.link),
        article(entity.url),
        entity.wikidata_id && h("span", "Wikidata ", wikidata(entity.wikidata_id))));
  }

  function overTime() {
    if (!by) return null;
    const { period } = scope.grouping(by);
    const bars = chart.bars?.map((each) => ({
      ...each,
      text: groupName(each.value, period),
      chosen: asParameter(each.value) === visit.query.value,
      choose: () => visit.replace({ by, value: asParameter(each.value) === visit.query.value ? null : asParameter(each.value), after: null }),
    }));
    return card("trend", "Mentions", h("div.choices", scope.groupingControls(by, null, regroup)),
      chart.refusal ? refusal(chart.refusal, by, regroup) : (period ? columnChart : barChart)(bars),
      chart.left_out > 0 && h("p.rest.muted", `Not shown: ${plural(chart.left_out, "value")} with fewer mentions.`),
      chart.note && h("p.note.warn", chart.note));
  }

  function names() {
    const line = ({ name, mentions }) =>
      h("li", { "data-key": name, class: !entity.title && "unknown", style: `--share:${(100 * mentions) / entity.names[0].mentions}%` },
        h("bdi", name), h("span.figure", count(mentions)));
    const rest = entity.names.slice(NAMES_SHOWN);
    return card("names", "Written as", h("span.muted", "mentions"),
      h("ol.leaders", entity.names.slice(0, NAMES_SHOWN).map(line)),
      rest.length > 0 && h("details", h("summary", `${count(rest.length)} more`), h("ol.leaders", rest.map(line))));
  }

  const company = () =>
    card("company", "Occurs with", h("span.muted", "shared documents"),
      entity.occurs_with.length
        ? leaders(entity.occurs_with, (other) => scope.entity(other.link, { by: visit.query.by }), "documents")
        : empty("Its documents mention nothing else."));

  function merging() {
    const merge = (other) => () => {
      const [gone, kept] = [entity, other].sort((a, b) => a.mentions - b.mentions);
      correct(visit, entity.job, { merge: [gone.link, kept.link] }, () => kept === other && location.replace(scope.entity(other.link)));
    };
    const find = (text) => {
      similar = text;
      visit.refresh();
    };
    const found = others.filter((other) => other.link !== entity.link);
    return card("merging", "Merge with another unknown", null,
      searchBox("Search the unknown entities", "A name or a NIL id", similar, find),
      found.length === 0 && h("p.none.muted", "No other unknown entity matches."),
      h("ul.options", found.map((other) =>
        h("li", { "data-key": other.link },
          h("span", entityName(other, scope.entity(other.link)), h("span.muted", ` ${plural(other.mentions, "mention")}`)),
          h("button", { onclick: merge(other), "data-once": true, "aria-label": `Merge with ${other.link}` }, "Merge")))));
  }

  function inContext() {
    const { value, with: beside } = visit.query;
    const limits = [
      value && `${scope.grouping(by).field?.name}: ${groupName(value === NO_VALUE ? null : value, scope.grouping(by).period)}`,
      beside && `with ${beside.replaceAll("_", " ")}`,
    ].filter(Boolean);
    const widen = () => visit.replace({ value: null, with: null, after: null });
    const moveOut = (source, answer) =>
      !entity.title && entity.mentions > 1 &&
        h("button.quiet", { onclick: () => correct(visit, source.job, { move_out: answer.position }), "data-once": true, title: "Give this mention a NIL id of its own" }, "Move out");
    return card("contexts", "In context",
      h("div.chips",
        limits.length > 0 && h("span.chip", h("bdi", limits.join(", ")), h("button.quiet", { onclick: widen, "aria-label": "Show all its documents" }, "×")),
        !mentions.refusal && h("span.muted", plural(mentions.total, "document"))),
      mentions.refusal
        ? !mentions.refusal.orders && h("p.callout", sentence(mentions.refusal.error))
        : [h("div.sources.paged", { tabindex: -1 }, mentions.documents.map((source) => excerpt(source, moveOut))), pager.render(mentions.next)]);
  }

  return {
    async load(signal) {
      await scope.load(signal);
      const { version } = scope.summary;
      const it = { ...scope.parameters, link };
      const grouping = visit.query.by || (usual ??= await usualGrouping(signal));
      const { value, with: beside } = visit.query;
      [entity, chart, mentions] = await Promise.all([
        described("entity", it, version, signal),
        grouping && charted("entity/chart", { ...it, by: grouping }, version, signal),
        listed("entity/mentions", { ...it, by: value && grouping, value, with: beside, after: pager.after }, version, signal),
      ]);
      by = grouping;
      document.title = `${nameOf(entity)} · Onomast`;
      if (entity.title) return;
      similar ??= entity.names[0].name.split(" ").at(-1);
      others = (await searched("entities", { ...scope.parameters, kind: "nil", search: similar, limit: 8 }, version, signal)).entities;
    },
    render: () =>
      h("div.page",
        crumbs([scope.label, scope.base], ["Entities", scope.table()], [entity.title ?? entity.link]),
        heading(),
        h("div.columns",
          h("div.wider", overTime(), inContext()),
          h("div.aside", names(), !entity.title && merging(), company()))),
  };
}
