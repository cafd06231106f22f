// A job's state, progress and buttons, as both the list and the job's page show them.

import { post } from "./api.js";
import { h } from "./dom.js";
import { count, duration, percent } from "./format.js";
import { bar, pill } from "./parts.js";

const PHASES = { ingest: "Taking in", rank: "Linking", settle: "Web lookups", relink: "Relinking", cluster: "Clustering" };
// Progress counts ranking only, and "100%" would say that nothing remains.
const AFTER_RANKING = { settle: "waiting for lookups", relink: "relinking", cluster: "clustering NILs" };
const STATES = { paused: "warn", cancelled: "plain", failed: "bad", deleting: "plain", done: "good" };
const ACTIONS = {
  pause: ["Pause", "Paused. Batches in flight will finish."],
  resume: ["Resume", "Resumed."],
  cancel: ["Cancel", "Cancelled. Resume carries on from here."],
  retry: ["Retry", "Retrying the dead letters and the unsettled lookups."],
};

export function state(job) {
  if (job.state in STATES) return pill(STATES[job.state], job.state[0].toUpperCase() + job.state.slice(1));
  return pill(job.hindrances.length ? "warn" : "busy", PHASES[job.phase]);
}

export const share = (job, n) => (job.answered ? percent(n / job.answered) : "–");

export function timing(job) {
  if (job.state === "done") return `took ${duration(job.finished_at - job.started_at)}`;
  const stage = AFTER_RANKING[job.phase] ?? `${Math.floor(job.progress * 100)}%`;
  return job.seconds_left == null ? stage : `${stage} · ${duration(job.seconds_left)} left`;
}

/** As long as the job's progress, and coloured by its answers so far. */
export function progress(job) {
  const part = (name) => [name, (job.progress * job[name]) / job.answered];
  const attributes = {
    role: "progressbar",
    "aria-label": `Progress of ${job.label}`,
    "aria-valuenow": Math.floor(job.progress * 100),
  };
  return h("div.progress",
    bar(attributes, part("linked"), part("nil"), part("failed")),
    h("p.muted", h("span", `${count(job.answered)}${job.raw || job.state === "done" ? " answers" : ` of ${count(job.queries)}`}`), h("span", timing(job))));
}

export function action(visit, job, name) {
  const [text, done] = ACTIONS[name];
  const onclick = () => visit.act(() => post(`jobs/${job.id}/${name}`).then(() => done));
  // Pause and Resume are one button, so that it keeps the keyboard's focus.
  const key = name === "pause" ? "resume" : name;
  return h("button", { onclick, "data-key": key, "data-once": true, "aria-label": `${text} ${job.label}`, class: name === "retry" && "primary" }, text);
}
