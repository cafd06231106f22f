// Where the reader was on each page, so that Back, a reload or a breadcrumb returns there.

const MOST = 200;
const places = new Map(JSON.parse(sessionStorage.getItem("places") ?? "[]"));

const pathOf = (hash) => hash.split("?")[0];

const nameOf = (node) => node.getAttribute("href") ?? node.dataset.key ?? node.getAttribute("aria-label") ?? node.textContent;

const alike = (name) => [...document.querySelectorAll("main :is(a, button, input, select, mark[role])")].filter((node) => nameOf(node) === name);

export function remember(hash) {
  const focused = document.activeElement;
  const name = focused?.matches("main *") ? nameOf(focused) : null;
  places.delete(hash);
  places.set(hash, { top: scrollY, name, index: alike(name).indexOf(focused) });
  if (places.size > MOST) places.delete(places.keys().next().value);
  sessionStorage.setItem("places", JSON.stringify([...places]));
}

export function restore(hash) {
  const { top, name, index } = places.get(hash) ?? { top: 0 };
  scrollTo(0, top);
  alike(name)[index]?.focus({ preventScroll: true });
}

/** A page's address with the filters and the page number that it last had. */
export const lastSeen = (hash) => [...places.keys()].findLast((seen) => pathOf(seen) === hash) ?? hash;
