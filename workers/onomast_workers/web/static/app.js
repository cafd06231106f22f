// Routes by the URL's fragment, and keeps the page that it names fresh.

import { Refusal, search, signIn, triedToken } from "./api.js";
import { collectionPage } from "./collection.js";
import { documentPage } from "./document.js";
import { h, patch } from "./dom.js";
import { jobPage } from "./job.js";
import { overviewPage } from "./overview.js";

const REFRESH_MS = 1500;
const ROUTES = [
  [/^\/jobs\/([^/]+)\/documents\/(\d+)$/, documentPage],
  [/^\/jobs\/([^/]+)$/, jobPage],
  [/^\/collections\/([^/]+)$/, collectionPage],
  [/^/, overviewPage],
];

const main = document.querySelector("main");
const pulse = document.querySelector("#pulse");
const notice = document.querySelector("#notice");
let current;

/** What a page is given. It returns {load, render}: load fetches, and render draws what was fetched. */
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
    location.replace(this.href(changes));
  }

  draw() {
    if (this === current) patch(main, [this.page.render()]);
  }

  async refresh() {
    clearTimeout(this.timer);
    this.loading?.abort();
    const { signal } = (this.loading = new AbortController());
    try {
      await this.page.load(signal);
      if (signal.aborted) return;
      this.draw();
      showPulse("live", "Live");
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === 401) return askForToken();
      if (error instanceof Refusal && error.status < 500) {
        return patch(main, [h("section.card.lone", h("p", error.message), h("a", { href: "#/" }, "Back to the overview"))]);
      }
      console.error(error);
      showPulse("lost", error instanceof Refusal ? error.message : "The server does not answer. Trying again…");
    }
    this.timer = setTimeout(() => document.hidden || this.refresh(), REFRESH_MS);
  }

  leave() {
    clearTimeout(this.timer);
    this.loading?.abort();
  }

  /** Runs a button's work, and says how it went. */
  async act(work, done) {
    try {
      await work();
      tell(done, "good");
    } catch (error) {
      tell(error.message, "bad");
    }
    current.refresh();
  }
}

function showPulse(state, text) {
  document.body.dataset.state = state;
  if (pulse.textContent !== text) pulse.textContent = text;
}

function tell(message, tone) {
  const line = h(`p.${tone}`, message);
  notice.replaceChildren(line);
  setTimeout(() => line.remove(), tone === "bad" ? 10000 : 3000);
}

function askForToken() {
  showPulse("locked", "Locked");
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
  const [path, text] = location.hash.slice(1).split("?");
  const query = Object.fromEntries(new URLSearchParams(text));
  if (current?.path === path) current.query = query;
  else {
    if (current) main.focus({ preventScroll: true });
    current?.leave();
    current = new Visit(path, query);
    main.replaceChildren(h("p.empty", "Loading…"));
  }
  current.refresh();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
  const button = document.querySelector("#theme");
  button.textContent = `Theme: ${theme}`;
  button.onclick = () => setTheme({ auto: "dark", dark: "light" }[theme] ?? "auto");
}

setTheme(localStorage.getItem("theme") ?? "auto");
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && document.body.dataset.state !== "locked") current.refresh();
});
route();
