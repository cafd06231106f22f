// A job's state, progress and buttons, as both the list and the job's page show them.

import { download, post } from "./api.js";
import { h } from "./dom.js";
import { count, duration, percent, plural } from "./format.js";
import { bar, pill } from "./parts.js";

// Progress counts ranking only, so the later phases say what they do: "100%" would say that nothing remains.
const PHASES = {
  ingest: ["Taking in"],
  rank: ["Linking"],
  settle: ["Web lookups", "waiting for lookups"],
  relink: ["Relinking", "relinking"],
  cluster: ["Clustering", "clustering NILs"],
};
const DEAD_LETTERS = ["Retrying", "linking the dead letters again"];
const FINISHING = ["Finishing", "finishing"];
const MOSTLY = 0.5;
export const EARLIER = "Until its retry ends, a download has the answers from before it.";
const STATES = { paused: "warn", cancelled: "plain", failed: "bad", deleting: "plain", done: "good" };
const ACTIONS = {
  pause: ["Pause", "Paused. Batches in flight will finish."],
  resume: ["Resume", "Resumed."],
  cancel: ["Cancel", "Cancelled. Resume carries on from here."],
  retry: ["Retry", "Retrying the dead letters and the unsettled lookups."],
};

const lostShare = ({ loss }) => loss.lost / (loss.given || 1);

export const isRetrying = (job) => job.generation > 1 && job.state !== "done";

export function state(job) {
  if (job.state === "done" && job.loss.lost) return pill(lostShare(job) < MOSTLY ? "warn" : "bad", `Done, ${percent(lostShare(job))} lost`);
  const name = isRetrying(job) && job.state !== "deleting" ? `Retry ${job.state}` : job.state[0].toUpperCase() + job.state.slice(1);
  if (job.state in STATES) return pill(STATES[job.state], name);
  return job.hindrances.length ? pill("warn", "Waiting") : pill("busy", isRetrying(job) ? "Retrying" : stage(job)[0]);
}

/** Its name, and what it does. A job waits in `settle` for its lookups if it has any, and a retry links its dead letters there. */
function stage(job) {
  if (job.phase === "settle" && job.seconds_left == null) return isRetrying(job) && job.dead_letters ? DEAD_LETTERS : FINISHING;
  return PHASES[job.phase];
}

export const share = (job, n) => (job.answered ? percent(n / job.answered) : "–");

export const lossOf = (job) => `${count(job.loss.lost)} of ${count(job.loss.given)} ${job.loss.unit}`;

export const lossNote = (job, href) =>
  job.loss.lost > 0 && h("p.callout", { class: lostShare(job) < MOSTLY && "mild", "data-key": "loss" },
    `${lossOf(job)} could not be linked. `, h("a", { href }, "See why"), ".");

function timing(job) {
  if (job.state === "done") return `${job.generation > 1 ? "retry took" : "took"} ${duration(job.finished_at - job.started_at)}`;
  const doing = stage(job)[1] ?? `${Math.floor(job.progress * 100)}%`;
  if (job.state !== "running" && stage(job)[1]) return "";
  return [doing, job.seconds_left != null && h("span.live", ` · ${duration(job.seconds_left)} left`)];
}

/** As long as the job's progress, and coloured by what it has lost and by its answers so far. */
export function progress(job) {
  const lost = lostShare(job);
  const part = (name) => [name, (job.progress * (1 - lost) * job[name]) / (job.linked + job.nil)];
  const attributes = {
    role: "progressbar",
    "aria-label": `Progress of ${job.label}`,
    "aria-valuenow": Math.floor(job.progress * 100),
  };
  return h("div.progress",
    bar(attributes, part("linked"), part("nil"), ["failed", lost]),
    h("p.muted", h("span", job.raw || job.state === "done" ? plural(job.answered, "answer") : `${count(job.answered)} of ${count(job.queries)}`), h("span", timing(job))));
}

/** A job whose retry has not ended gives what it had before. */
export const save = (visit, job, format = null) =>
  visit.act(async () => `${await download(`jobs/${job.id}/export`, { format })}${isRetrying(job) ? ` ${EARLIER}` : ""}`);

export function action(visit, job, name) {
  const [text, done] = ACTIONS[name];
  const onclick = () => visit.act(() => post(`jobs/${job.id}/${name}`).then(() => done));
  // Pause and Resume are one button, so that it keeps the keyboard's focus.
  const key = name === "pause" ? "resume" : name;
  return h("button", { onclick, "data-key": key, "data-once": true, "aria-label": `${text} ${job.label}`, class: name === "retry" && "primary" }, text);
}
