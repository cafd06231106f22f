// The queues as a picture.

import { h } from "./dom.js";
import { count, duration, plural } from "./format.js";
import { bar, card, legend, pill } from "./parts.js";

const SLOTS = 12;
const OUTCOMES = [
  ["suggested", "accent", "Suggested"],
  ["no_suggestion", "neutral", "No suggestion"],
  ["throttled", "doubt", "Throttled"],
  ["server_error", "failed", "Server error"],
  ["network_error", "nil", "Network error"],
  ["refused", "ink", "Refused"],
];

export function pipeline({ queues, unsent, lookups }) {
  return card("pipeline", "Pipeline",
    h("span.muted", unsent ? `${plural(unsent, "batch", "batches")} not yet sent` : "Mean times of each queue's latest minute of work"),
    h("ol.flow", { style: `--stages:${queues.length - 1}` }, queues.map((queue) => stage(queue, queue.name === "lookups" && web(lookups)))),
    Object.values(Object.groupBy(queues.filter((queue) => queue.unserved), (queue) => queue.command)).map(unserved));
}

function stage(queue, extra) {
  const figure = (label, value) => h("div", h("dt", label), h("dd", value));
  const tone = queue.unserved ? "stuck" : queue.bottleneck ? "slowest" : "calm";
  const slot = (i) => h(i < queue.running ? "i.accent" : i < queue.running + queue.waiting ? "i.neutral" : "i.free");
  return h(`li.stage.${queue.name}-stage.${tone}`, { "data-key": queue.name },
    h("div.queue",
      h("header", h("h3", queue.name), h("span.muted", plural(queue.workers, "worker"))),
      h("div.slots", { "aria-hidden": "true" }, Array.from({ length: SLOTS }, (_, i) => slot(i))),
      h("dl",
        figure("running", h("b", count(queue.running))),
        figure("waiting", h("b", count(queue.waiting))),
        figure("service", duration(queue.service_seconds)),
        figure("wait", duration(queue.wait_seconds)))),
    extra,
    tone === "stuck" && h("span.flag", "No worker"),
    tone === "slowest" && h("span.flag", { title: "More workers would help most here." }, "Bottleneck"));
}

function web({ sent, outcomes, endpoints }) {
  const total = Object.values(outcomes).reduce((sum, n) => sum + n);
  if (!endpoints.length) {
    const past = sent
      ? `No job in the store uses web lookups now. Earlier jobs sent names to a wiki in ${plural(sent, "request")}. `
      : "Web lookups are off, so no name has left this system. ";
    return h("div.web", h("p.muted", past, h("code", "--contact"), " turns them on for a job."));
  }
  return h("div.web",
    endpoints.map(breaker),
    bar({ "aria-hidden": "true" }, ...OUTCOMES.map(([name, tone]) => [tone, outcomes[name] / total])),
    legend(...OUTCOMES.map(([name, tone, text]) => [tone, text, outcomes[name]])));
}

function breaker({ url, breaker, paused_seconds: pause, error }) {
  const states = {
    closed: pause ? pill("warn", `Told to wait ${duration(pause)}`) : pill("good", "Breaker closed"),
    open: pill("bad", `Breaker open for ${duration(pause)}`),
    half_open: pill("warn", "Breaker half open"),
  };
  return h("p.endpoint", states[breaker], h("span.muted", { title: url }, url.split("/")[2], error && ` · ${error}`));
}

/** Of the queues that one command would mend. */
const unserved = (queues) =>
  h("p.callout", { "data-key": queues[0].command },
    h("b", `${queues.map(({ name }) => name).join(", ")} ${queues.length > 1 ? "have" : "has"} work and no worker.`),
    " ", queues[0].advice, " ", h("code", queues[0].command));
