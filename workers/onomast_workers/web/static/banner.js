// The banner that says what is down, and the pulse beside the page's name. Both are drawn from two facts:
// the system's health, which is asked for here, and how the page's latest refresh went.

import { NoAnswer, health } from "./api.js";
import { h, patch } from "./dom.js";
import { clock } from "./format.js";
import { sentence } from "./parts.js";

const HEALTH_MS = 1000;
const PULSES = { live: "Live", slow: "Updating…", locked: "Locked", lost: "Not live", stalled: "Stalled" };

const [banner, pulse] = ["#banner", "#pulse"].map((id) => document.querySelector(id));
let faults = [], refresh = { state: "slow" }, freshAt;

const faultOf = (error) =>
  error instanceof NoAnswer
    ? { part: "server", summary: "The server does not answer. Check that `onomast serve` is running.", detail: error.cause }
    : { part: "page", summary: "This page cannot be brought up to date.", detail: error.message };

/** The state is live, slow, locked, or lost with its error. */
export function showRefresh(state, error = null) {
  // A page that has failed stays so until a refresh succeeds.
  if (state === "slow" && refresh.error) return;
  refresh = { state, error };
  if (state === "live" && !faults.some(hidesTheStore)) freshAt = Date.now() / 1000;
  draw();
}

const hidesTheStore = ({ part }) => part !== "broker" && part !== "coordinator";

export const isStalled = () => faults.length > 0;

function draw() {
  const shown = faults.length ? faults : refresh.error ? [faultOf(refresh.error)] : [];
  const state = refresh.state === "locked" || !shown.length ? refresh.state : shown.some(hidesTheStore) ? "lost" : "stalled";
  document.body.dataset.state = state;
  patch(pulse, [new Text(PULSES[state])]);
  patch(banner, shown.map((fault) =>
    h("div", { "data-key": fault.part },
      h("b", sentence(fault.summary), hidesTheStore(fault) && freshAt && ` The page is as of ${clock(freshAt, "medium")}.`),
      h("p", sentence(fault.detail)))));
}

/** Calls `changed` when a part goes down or comes back. */
export async function watchHealth(changed) {
  const parts = () => faults.map(({ part }) => part).join();
  if (!document.hidden && refresh.state !== "locked") {
    const before = parts();
    faults = await health().then((reply) => reply.faults, (error) => (error.status === 401 ? [] : [faultOf(error)]));
    if (parts() !== before) {
      // What the page shows, and any failure of its own, date from before.
      refresh = { state: "slow" };
      changed();
    }
    draw();
  }
  setTimeout(watchHealth, HEALTH_MS, changed);
}
