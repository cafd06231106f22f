import { download, get } from "./api.js";
import { correctionList } from "./corrections.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { card, chooser, crumbs, empty, pill, sentence, table } from "./parts.js";

const LIMITS = { 25: "The 25 largest", 100: "The 100 largest", 500: "The 500 largest" };

export function collectionPage(visit, name) {
  const path = `collections/${name}`;
  const limit = () => visit.query.limit || "25";
  const corrections = correctionList(visit, path);
  let collection, loaded;

  const save = (format, text) =>
    h("button", { onclick: () => visit.act(() => download(`${path}/entities`, { format, limit: limit() })) }, text);

  return {
    async load(signal) {
      const { collections } = await get("collections", {}, signal);
      const wanted = JSON.stringify([limit(), collections]);
      if (loaded !== wanted) collection = await get(path, { limit: limit() }, signal);
      loaded = wanted;
      await corrections.load(null, signal);
      document.title = `${collection.name} · Onomast`;
    },
    render: () =>
      h("div.page",
        crumbs([collection.name]),
        h("header.heading",
          h("h1", collection.name),
          h("span.muted", `${plural(collection.documents, "document")}, ${plural(collection.clusters, "unknown entity", "unknown entities")} in ${plural(collection.mentions, "mention")}`),
          h("div.buttons", h("a.button.primary", { href: `#/${path}/entities` }, "Entities"), save("csv", "Download CSV"), save("jsonl", "Download JSON Lines"))),
        card("unknown", "Largest unknown entities",
          chooser("How many", limit(), LIMITS, (limit) => visit.replace({ limit })),
          h("p.muted", sentence("To make them entities, download the list, keep and edit the rows that you want, and run `onomast kb add KB FILE`.")),
          collection.largest.length
            ? table(["Id", "Names", ["Mentions", "number"], "Examples"], collection.largest.map((each) => row(path, each)))
            : empty("No NIL mention has joined this collection yet.")),
        card("corrections", "Corrections", h("span.muted", "They hold in all its jobs"), corrections.render())),
  };
}

const row = (path, { id, aliases, names, size, examples }) => [
  id,
  [pill("nil", id), aliases.length > 0 && h("p.muted", `also ${aliases.slice(0, 3).join(", ")}${aliases.length > 3 ? "…" : ""}`)],
  [h("a.entity", { href: `#/${path}/entities/${id}` }, h("bdi", names[0])), h("p.muted", names.slice(1).join(" · "))],
  count(size),
  examples.slice(0, 3).map(example),
];

function example({ doc_id, name, context }) {
  const at = context.indexOf(name);
  const words = at < 0 ? context || name : [context.slice(0, at), h("mark.nil", name), context.slice(at + name.length)];
  return h("p.example", words, " ", h("span.id", doc_id));
}
