import { h } from "./dom.js";
import { clock, compact, count, moment, plural } from "./format.js";

/** The least round number, with a round half, that is at least n. */
function ceiling(n) {
  const power = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((step) => step * power).find((top) => top >= n);
}

export const speed = (rate) => (rate > 0 && rate < 10 ? rate.toFixed(1) : count(rate));

/** `pointed` is the index of the point under the pointer or the arrow keys, and `point` sets it. */
export function throughputChart({ start, step, rates }, pointed, point) {
  const last = rates.length - 1;
  const peak = Math.max(...rates);
  const top = ceiling(peak);
  const x = (i) => (100 * i) / last;
  const line = rates.map((rate, i) => `${i ? "L" : "M"}${x(i).toFixed(2)} ${(100 - (100 * rate) / top).toFixed(2)}`).join("");
  const when = (i, style) => (step * last > 43200 ? moment(start + i * step) : clock(start + i * step, style));
  const within = (i) => Math.min(Math.max(Math.round(i), 0), last);
  const events = {
    onpointermove({ clientX, currentTarget }) {
      const { left, width } = currentTarget.getBoundingClientRect();
      point(within(((clientX - left) / width) * last));
    },
    onpointerleave: () => point(null),
    onkeydown({ key }) {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (move) point(within((pointed ?? last) + move));
    },
  };
  return h("div.chart",
    h("div.scale", [top, top / 2, 0].map((n) => h("span", compact(n)))),
    h("div.plot", { role: "img", tabindex: 0, "aria-label": `Answers a second over time, with a peak of ${speed(peak)}`, ...events },
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        [0, 50, 100].map((y) => h("line", { x1: 0, x2: 100, y1: y, y2: y })),
        h("path.area", { d: `${line}V100H0Z` }),
        h("path.line", { d: line })),
      pointed != null && pointed <= last &&
        h("div.cursor", { style: `left:${x(pointed)}%`, class: pointed > last / 2 && "flipped" },
          h("span", h("b", `${speed(rates[pointed])}/s`), ` ${when(pointed, "medium")}`))),
    h("div.axis", [0, last / 2, last].map((i) => h("span", when(i)))));
}

export function histogram(bins) {
  const most = Math.max(...bins, 1);
  const edge = (i) => (i / bins.length).toFixed(2);
  const doubtful = bins.slice(0, bins.length / 2).reduce((sum, n) => sum + n);
  return h("div.histogram", { role: "img", "aria-label": `Answers by confidence, with ${count(doubtful)} under 0.5` },
    bins.map((n, i) =>
      h("div", { title: `${edge(i)} to ${edge(i + 1)}: ${plural(n, "answer")}` },
        h(i < bins.length / 2 ? "i.doubt" : "i.accent", { style: `height:${n ? Math.max((100 * n) / most, 3) : 0}%` }))));
}

const barTitle = ({ text, mentions, documents }) => `${text}: ${plural(mentions, "mention")} in ${plural(documents, "document")}`;

const barButton = (bar, more) => ({ onclick: bar.choose, "aria-pressed": String(bar.chosen), "aria-label": barTitle(bar), "data-key": bar.text, ...more });

/** Bars are {text, mentions, documents, chosen, choose}. It is one stop for Tab, and the arrow keys move within it. */
export function columnChart(bars) {
  const top = Math.max(ceiling(Math.max(...bars.map((bar) => bar.mentions))), 2);
  const stop = bars.find((bar) => bar.chosen) ?? bars.find((bar) => bar.mentions);
  const stride = Math.ceil(bars.length / 6);
  const onkeydown = (event) => {
    const all = [...event.currentTarget.querySelectorAll("button:enabled")];
    all[all.indexOf(event.target) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]]?.focus();
  };
  return h("div.chart.dated",
    h("div.scale", [top, top / 2, 0].map((n) => h("span", Number.isInteger(n) ? compact(n) : ""))),
    h("div.pillars", { role: "group", "aria-label": "Mentions by period", onkeydown, class: bars.length > 60 && "dense" },
      bars.map((bar) =>
        h("button", barButton(bar, { title: barTitle(bar), disabled: !bar.mentions, tabindex: bar === stop ? 0 : -1 }),
          h("i.accent", { style: `height:${(100 * bar.mentions) / top}%` })))),
    h("div.ticks", { "aria-hidden": "true" },
      bars.map((bar, i) => i % stride === 0 && h("span", { style: `left:${(100 * (i + 0.5)) / bars.length}%` }, bar.text))));
}

export function barChart(bars) {
  const most = Math.max(...bars.map((bar) => bar.mentions));
  return h("div.beams", { role: "group", "aria-label": "Mentions by value" },
    bars.map((bar) =>
      h("button", barButton(bar, { title: barTitle(bar) }),
        h("bdi", bar.text), h("span.beam", h("i.accent", { style: `width:${(100 * bar.mentions) / most}%` })), h("span.figure", count(bar.mentions)))));
}
