// The entity table of a job or a collection.

import { attempt, download, remembering } from "./api.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { Pager, TYPES, bar, chooser, crumbs, empty, entityName, gloss, searchBox, sentence, table, typePill, wikidata } from "./parts.js";
import { NO_VALUE, Scope, asParameter, groupName, kindFilter, refusal } from "./scopes.js";

const PAGE = 50;
const IN_A_GROUP = 10;
const NAMES_SHOWN = 4;
const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };
const KINDS = { "": "Known and unknown", linked: "In the KB", nil: "Unknown (NIL)" };
const OWN = { own: "Only your own" };
const TYPE_CHOICES = { "": "All types", ...Object.fromEntries(Object.entries(TYPES).map(([type, [, many]]) => [type, many])) };

export function entitiesPage(visit, kind, name) {
  const scope = new Scope(kind, name);
  const pager = new Pager(visit);
  const listing = remembering(attempt);
  let page, shown, format = "csv";

  const narrow = (changes) => visit.replace({ ...changes, after: null });
  const regroup = (by) => narrow({ by, value: null });

  function filters() {
    const { type, by, value, search, kind } = visit.query;
    return { ...scope.parameters, type, by, value, search, ...kindFilter(kind), with: visit.query.with };
  }

  function heading() {
    const { entities, mentions, documents } = scope.summary;
    const save = () => visit.act(() => download("entities/export", { ...filters(), format }));
    return h("header.heading",
      h("h1", "Entities"),
      h("span.muted", `${count(entities)} in ${plural(documents, "document")}, with ${plural(mentions, "mention")}`),
      h("div.buttons",
        scope.isJob && h("a.button", { href: `${scope.base}/review` }, "Review doubtful names"),
        chooser("Format", format, FORMATS, (chosen) => (format = chosen)),
        h("button", { onclick: save, "data-key": "download" }, "Download")));
  }

  function controls() {
    const { query } = visit;
    return h("div.filters", { role: "search" },
      searchBox("Search the entities", "Search titles, names and ids", query.search, (search) => narrow({ search })),
      searchBox("Together with", "Together with…", query.with, (text) => narrow({ with: text })),
      chooser("Type", query.type, TYPE_CHOICES, (type) => narrow({ type })),
      chooser("Known or unknown", query.kind, { ...KINDS, ...(scope.summary.has_own && OWN) }, (kind) => narrow({ kind })),
      scope.groupingControls(query.by, "Not grouped", regroup));
  }

  function narrowing() {
    const { field, period } = scope.grouping(shown.by);
    const chip = (key, text, changes) =>
      h("span.chip", { "data-key": key }, text, h("button.quiet", { onclick: () => narrow(changes), "aria-label": `Remove the filter: ${key}` }, "×"));
    const chips = [
      page.with && chip("together with", ["In documents that mention ", h("a", { href: scope.entity(page.with.link) }, h("bdi", page.with.title ?? page.with.link))], { with: null }),
      shown.value && chip("value", [`${field.name}: `, h("bdi", groupName(shown.value === NO_VALUE ? null : shown.value, period))], { value: null }),
    ];
    return [chips.some(Boolean) && h("div.chips", chips), page.note && h("p.note.warn", page.note)];
  }

  /** The entity's page opens on the same documents. */
  const href = (entity, value) => scope.entity(entity.link, { by: shown.by, value, with: page.with?.link });

  function ranking() {
    const most = Math.max(...page.entities.map((entity) => entity.mentions));
    const ids = page.entities.some((entity) => entity.wikidata_id);
    const names = ({ names }) => names.slice(0, NAMES_SHOWN).map((each) => each.name).join(" · ") + (names.length > NAMES_SHOWN ? " …" : "");
    return table(["Entity", "Type", ["Mentions", "number"], ["Documents", "number"], "Written as", ...(ids ? ["Wikidata"] : [])],
      page.entities.map((entity) => [
        entity.link,
        [entityName(entity, href(entity, shown.value)), gloss(entity)],
        typePill(entity.type),
        h("span.meter", count(entity.mentions), bar({ "aria-hidden": "true" }, [entity.title ? "accent" : "nil", entity.mentions / most])),
        count(entity.documents),
        h("bdi.muted", names(entity)),
        ...(ids ? [wikidata(entity.wikidata_id)] : []),
      ]));
  }

  function group({ value, documents, total, entities }) {
    const title = groupName(value, scope.grouping(shown.by).period);
    return h("section.group", { "data-key": asParameter(value), "aria-label": title },
      h("header", h("h2", h("bdi", title)), h("span.muted", plural(documents, "document"))),
      leaders(entities, (entity) => href(entity, asParameter(value)), "mentions"),
      total > entities.length && h("a.more", { href: visit.href({ value: asParameter(value), after: null }) }, `All ${count(total)}`));
  }

  function results() {
    if (page.refusal) return refusal(page.refusal, shown.by, regroup);
    if (!page.total) return [narrowing(), empty(scope.summary.entities ? "No entity matches." : "No finished job here has found a name.")];
    return [
      narrowing(),
      h("div.listing.paged", { tabindex: -1 }, page.groups ? h("div.groups", page.groups.map(group)) : ranking()),
      pager.render(page.next),
    ];
  }

  return {
    async load(signal) {
      await scope.load(signal);
      document.title = `Entities of ${scope.label} · Onomast`;
      const asked = filters();
      const limit = asked.by && !asked.value ? IN_A_GROUP : PAGE;
      page = await listing("entities", { ...asked, limit, after: pager.after }, scope.summary.version, signal);
      shown = asked;
    },
    render: () =>
      h("div.page",
        crumbs([scope.label, scope.base], ["Entities"]),
        heading(),
        h("section.entities.card", { "aria-label": "Entities" },
          controls(),
          results(),
          scope.summary.fields.length === 0 && h("p.hint.muted", sentence("To group by a date or a topic, link the documents with `--keep FIELD`.")))),
  };
}

/** A short ranking, with a bar behind each entity. */
export function leaders(entities, href, figure) {
  const most = Math.max(...entities.map((entity) => entity[figure]));
  return h("ol.leaders", entities.map((entity) =>
    h("li", { "data-key": entity.link, class: !entity.title && "unknown", style: `--share:${(100 * entity[figure]) / most}%` },
      entityName(entity, href(entity)),
      h("span.figure", { title: `${plural(entity.mentions, "mention")} in ${plural(entity.documents, "document")}` }, count(entity[figure])))));
}
