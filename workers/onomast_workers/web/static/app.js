// Routes by the URL's fragment, and keeps the page that it names fresh.

import { NoAnswer, Refusal, search, signIn, triedToken } from "./api.js";
import { showRefresh, watchHealth } from "./banner.js";
import { collectionPage } from "./collection.js";
import { documentPage } from "./document.js";
import { h, patch } from "./dom.js";
import { entitiesPage } from "./entities.js";
import { entityPage } from "./entity.js";
import { jobPage } from "./job.js";
import { tell } from "./notice.js";
import { overviewPage } from "./overview.js";
import { sentence } from "./parts.js";
import { lastSeen, remember, restore } from "./places.js";
import { reviewPage } from "./review.js";

const REFRESH_MS = 1500;
const SLOW_MS = 2500;
const DOUBLE_CLICK_MS = 500;
const ROUTES = [
  [/^\/jobs\/([^/]+)\/documents\/(\d+)$/, documentPage],
  [/^\/jobs\/([^/]+)\/review$/, reviewPage],
  [/^\/(jobs|collections)\/([^/]+)\/entities$/, entitiesPage],
  [/^\/(jobs|collections)\/([^/]+)\/entities\/(.+)$/, entityPage],
  [/^\/jobs\/([^/]+)$/, jobPage],
  [/^\/collections\/([^/]+)$/, collectionPage],
  [/^/, overviewPage],
];

const main = document.querySelector("main");
let current, shownHash, lastClick, returning;

/**
 * What a page is given. It returns {load, render}: load fetches, and render draws what was fetched.
 * It may also have onkey, for keys pressed anywhere, and drawn, which follows each drawing.
 */
class Visit {
  constructor(path, query) {
    this.path = path;
    this.query = query;
    const [pattern, open] = ROUTES.find(([pattern]) => pattern.test(path));
    this.page = open(this, ...pattern.exec(path).slice(1));
  }

  href(changes) {
    return `#${this.path}${search({ ...this.query, ...changes })}`;
  }

  /** Changes the query without adding to the history. */
  replace(changes) {
    history.replaceState(history.state, "", this.href(changes));
    route();
  }

  /** Puts what is shown already into the address. */
  note(changes) {
    history.replaceState(history.state, "", (shownHash = this.href(changes)));
    Object.assign(this.query, changes);
  }

  /** Turns to another page of a list or a text, and takes the reader to its start. */
  turn(changes) {
    history.pushState(null, "", this.href(changes));
    route();
    this.arrive = () => {
      const start = main.querySelector(".paged");
      start?.focus({ preventScroll: true });
      if (start?.getBoundingClientRect().top < 0) start.scrollIntoView();
    };
  }

  get busy() {
    return document.body.ariaBusy === "true";
  }

  draw() {
    if (this !== current) return;
    patch(main, [this.page.render()]);
    this.page.drawn?.();
  }

  async refresh() {
    clearTimeout(this.timer);
    this.loading?.abort();
    const { signal } = (this.loading = new AbortController());
    const slow = setTimeout(() => signal.aborted || showRefresh("slow"), SLOW_MS);
    try {
      await this.page.load(signal);
      if (signal.aborted) return;
      this.draw();
      this.arrive?.();
      this.arrive = null;
      showRefresh("live");
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === 401) return askForToken();
      if (error instanceof Refusal && error.status < 500 && error.status !== 429) {
        // A correction can take an entity away, and undoing it brings it back, so the page goes on asking.
        const up = lastSeen(`#${/^.*\/entities(?=\/)/.exec(this.path) ?? "/"}`);
        patch(main, [h("section.lone.card", h("p", sentence(error.message)), h("a", { href: up }, up.includes("/entities") ? "Back to the entities" : "Back to the overview"))]);
        showRefresh("live");
      } else {
        if (!(error instanceof NoAnswer || error instanceof Refusal)) console.error(error);
        showRefresh("lost", error);
      }
    } finally {
      clearTimeout(slow);
    }
    this.timer = setTimeout(() => document.hidden || this.refresh(), REFRESH_MS);
  }

  leave() {
    clearTimeout(this.timer);
    this.loading?.abort();
  }

  /** Runs a button's work, one at a time. It returns what to tell the user, or that and a button. */
  async act(work) {
    if (this.busy) return;
    document.body.ariaBusy = "true";
    const [message, button] = [await work().catch((error) => tell(error.message, "bad"))].flat();
    await current.refresh();
    document.body.ariaBusy = null;
    // Only now, since its button would do nothing before.
    if (message) tell(message, "good", button);
    if (document.activeElement === document.body) (main.querySelector("[data-home]") ?? main).focus({ preventScroll: true });
  }
}

function askForToken() {
  showRefresh("locked");
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(event.target.token.value);
    current.refresh();
  };
  const field = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
  main.replaceChildren(
    h("form.card.lone", { onsubmit },
      h("h1", "This dashboard needs its token"),
      triedToken() && h("p.bad", { role: "alert" }, "That is not the server's token."),
      h("label", "The value of ONOMAST_TOKEN or --token", field),
      h("button.primary", "Open")),
  );
  field.focus();
}

function route() {
  const hash = location.hash || "#/";
  const [path, text] = hash.slice(1).split("?");
  const query = Object.fromEntries(new URLSearchParams(text));
  // An entry of the history that has been shown before is being returned to, unless only its query was replaced.
  const entry = history.state?.entry ?? Math.random();
  const returned = returning || (entry === history.state?.entry && entry !== current?.entry);
  history.replaceState({ entry }, "");
  if (current && !current.arrive) remember(shownHash);
  [shownHash, returning] = [hash, false];
  if (current?.path === path) current.query = query;
  else {
    if (current) main.focus({ preventScroll: true });
    current?.leave();
    current = new Visit(path, query);
    main.replaceChildren(h("p.empty", "Loading…"));
    scrollTo(0, 0);
  }
  Object.assign(current, { entry, arrive: returned ? () => restore(hash) : null });
  current.refresh();
}

/** After a click on a button marked data-once, another button may have moved under the pointer. */
function onclick(event) {
  const { detail, clientX, clientY, timeStamp, target } = event;
  const still = lastClick && Math.hypot(clientX - lastClick.clientX, clientY - lastClick.clientY) < 2 && timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MS;
  if (lastClick && (detail > 1 || (detail === 1 && still))) {
    event.preventDefault();
    return event.stopPropagation();
  }
  lastClick = target.closest("[data-once]") && event;
  returning = Boolean(target.closest(".crumbs a"));
}

function onkeydown(event) {
  if (event.repeat && event.key === "Enter" && event.target.matches("[data-once]")) event.preventDefault();
  else if (document.body.dataset.state !== "locked") current.page.onkey?.(event);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
  const button = document.querySelector("#theme");
  button.textContent = `Theme: ${theme}`;
  button.onclick = () => setTheme({ auto: "dark", dark: "light" }[theme] ?? "auto");
}

setTheme(localStorage.getItem("theme") ?? "auto");
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("pagehide", () => remember(shownHash));
addEventListener("click", onclick, { capture: true });
addEventListener("keydown", onkeydown);
document.addEventListener("visibilitychange", () => {
  if (document.hidden || document.body.dataset.state === "locked") return;
  showRefresh("slow");
  current.refresh();
});
route();
watchHealth(() => current.refresh());
