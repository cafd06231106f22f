// A job's answers, NIL clusters and problems.

import { get } from "./api.js";
import { h } from "./dom.js";
import { count, percent } from "./format.js";
import { Pager, chooser, empty, gloss, mention, meter, outcome, pill, searchBox, table, typePill } from "./parts.js";
import { kindFilter } from "./scopes.js";

const PAGE = 50;
const KINDS = { "": "All answers", linked: "Linked", own: "Only your own entities", nil: "NIL", failed: "Failed" };
const ORDERS = { "": "In the queries' order", confidence: "Least confident first" };

const answerTable = (job, answers) =>
  table(["Name", "Answer", "Type", ["Confidence", "number"], "Document", "Query"],
    answers.map((answer) => [
      answer.position,
      mention(job.id, answer),
      [outcome(answer, job.exportable && job.id), gloss(answer)],
      !answer.error && typePill(answer.type),
      meter(answer.confidence),
      h("span.id", answer.doc_id),
      h("span.id", answer.query_id),
    ]));

export function answersTab(visit, id) {
  const pager = new Pager(visit);
  let page, loaded;

  const narrow = (changes) => visit.replace({ ...changes, after: null });

  return {
    // The server looks for a moment only, and says where it stopped, so a page may take several requests.
    async load(job, signal, show) {
      const { search, kind, order } = visit.query;
      const wanted = JSON.stringify([search, kind, order, pager.after]);
      const version = JSON.stringify([job.phase, job.finished_at, job.linked + job.nil, job.edition]);
      const fresh = loaded?.wanted !== wanted;
      if (!fresh && (loaded.version === version || (loaded.slow && job.state === "running"))) return;
      const found = { answers: [], next: pager.after };
      let requests = 0;
      do {
        const limit = PAGE - found.answers.length;
        const part = await get(`jobs/${id}/answers`, { search, ...kindFilter(kind), order, limit, after: found.next }, signal);
        Object.assign(found, part, { answers: [...found.answers, ...part.answers], searched: (found.searched ?? 0) + part.searched });
        found.searching = Boolean(found.next) && found.answers.length < PAGE;
        requests += 1;
        if (fresh && found.searching) {
          [page, loaded] = [found, null];
          show();
          visit.draw();
        }
      } while (found.searching);
      [page, loaded] = [found, { wanted, version, slow: requests > 1 }];
    },
    render: (job) =>
      h("div.answers.paged", { tabindex: -1 },
        h("div.filters", { role: "search" },
          searchBox("Search the answers", "Search names, titles and ids", visit.query.search, (search) => narrow({ search })),
          chooser("Kind", visit.query.kind, KINDS, (kind) => narrow({ kind })),
          chooser("Order", visit.query.order, ORDERS, (order) => narrow({ order }))),
        page.answers.length > 0 && answerTable(job, page.answers),
        page.searching
          ? empty(`Searching… ${percent(page.searched / job.answered)}`)
          : [page.answers.length === 0 && empty(page.searched ? "No answer matches." : "No answers here."), pager.render(page.next)]),
  };
}

export function clustersTab(visit, id) {
  const pager = new Pager(visit);
  let page;

  const row = (cluster) => [
    cluster.key,
    h("a", { href: visit.href({ cluster: cluster.key, after: null }), "aria-label": `All members of ${cluster.id}` }, pill("nil", cluster.id)),
    cluster.members[0]?.error ? h("bdi", cluster.name) : h("a.plainly", { href: `#/jobs/${id}/entities/${cluster.id}` }, h("bdi", cluster.name)),
    count(cluster.size),
    h("div.members",
      cluster.members.map((answer) => h("span", mention(id, answer), h("span.id", answer.doc_id))),
      cluster.size > cluster.members.length && h("a", { href: visit.href({ cluster: cluster.key, after: null }) }, `all ${count(cluster.size)}`)),
  ];

  return {
    async load(job, signal) {
      const { cluster } = visit.query;
      const path = cluster ? `clusters/${encodeURIComponent(cluster)}` : "clusters";
      page = await get(`jobs/${id}/${path}`, { after: pager.after, limit: 25 }, signal);
    },
    render(job) {
      if (page.answers) {
        const back = h("a", { href: visit.href({ cluster: null, after: null }) }, "← All clusters");
        const nilId = page.answers.find((answer) => !answer.error)?.nil_cluster;
        const edit = nilId && h("a.button", { href: `#/jobs/${id}/entities/${nilId}` }, "Merge it, or move mentions out");
        return h("div.cluster.paged", { tabindex: -1 }, h("p.filters.apart", back, edit), answerTable(job, page.answers), pager.render(page.next));
      }
      if (!page.clusters.length) return empty(job.exportable ? "Every query was linked." : "NIL answers are clustered when linking ends.");
      return h("div.clusters.paged", { tabindex: -1 }, table(["Cluster", "Name", ["Mentions", "number"], "Members"], page.clusters.map(row)), pager.render(page.next));
    },
  };
}

export function problemsTab(visit, id) {
  const pager = new Pager(visit);
  let page, first;

  const part = (title, total, columns, rows) =>
    rows.length > 0 &&
    h("section", { "data-key": title },
      h("h3", title, total > rows.length && h("span.muted", ` ${count(first + 1)} to ${count(first + rows.length)} of ${count(total)}`)),
      table(columns, rows.map((row, i) => [i, ...row])));

  return {
    async load(job, signal) {
      page = await get(`jobs/${id}/problems`, { after: pager.after }, signal);
      first = Number(pager.after ?? 0);
    },
    render(job) {
      const parts = [
        part("Dead letters", job.dead_letters, ["Document", ["Queries", "number"], "Stage", "Error"],
          page.dead_letters.map((letter) => [letter.doc_id, count(letter.queries), letter.stage, letter.error])),
        part("Failed and unasked lookups", job.lookups.failed + job.lookups.unasked, ["Name", ["Attempts", "number"], "Error"],
          page.lookups.map((lookup) => [h("bdi", lookup.name), count(lookup.attempts), lookup.error ?? "Not asked in time."])),
        part("Rejected input", job.rejected, ["Reason"], page.rejections.map((reason) => [reason])),
      ];
      return h("div.problems.paged", { tabindex: -1 },
        parts.some(Boolean) ? parts : empty(first ? "No more problems." : "No dead letters, failed lookups or rejected queries."),
        pager.render(page.next));
    },
  };
}
