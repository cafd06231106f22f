// The job or the collection whose entities a page shows, and the controls that its pages share.

import { get, search } from "./api.js";
import { h } from "./dom.js";
import { chooser, sentence } from "./parts.js";

const PERIODS = { year: "Year", quarter: "Quarter", month: "Month", week: "Week", day: "Day", "": "Exact value" };
const ORDERS = { dmy: "The day comes first", mdy: "The month comes first", ymd: "The year comes first" };

export const NO_VALUE = "(none)";

export class Scope {
  /** `kind` is "jobs" or "collections", and `name` is as the URL has it. */
  constructor(kind, name) {
    this.base = `#/${kind}/${name}`;
    this.isJob = kind === "jobs";
    this.label = decodeURIComponent(name);
    this.parameters = { [this.isJob ? "job" : "collection"]: this.label };
  }

  async load(signal) {
    this.summary = await get("entities/summary", this.parameters, signal);
    if (this.isJob) this.label = (this.job ??= await get(`jobs/${this.parameters.job}`, {}, signal)).label;
  }

  table(query = {}) {
    return `${this.base}/entities${search(query)}`;
  }

  entity(link, query = {}) {
    return `${this.base}/entities/${encodeURIComponent(link)}${search(query)}`;
  }

  /** Takes `by` apart. A field's own name may have a colon. */
  grouping(by) {
    const fields = this.summary.fields.filter(({ name }) => `${by}:`.startsWith(`${name}:`));
    const field = by ? fields.sort((a, b) => b.name.length - a.name.length)[0] : null;
    const [period, order] = field ? by.slice(field.name.length + 1).split(":") : [];
    return { field, period, order };
  }

  /** A field, and for dates a period. `none` is the text for no field, if that is a choice. */
  groupingControls(by, none, choose) {
    const { fields } = this.summary;
    const { field, period, order } = this.grouping(by);
    const options = [...(none ? [["", none]] : []), ...fields.map(({ name }) => [name, `By ${name}`])];
    const chooseField = (name) => choose(fields.find((each) => each.name === name)?.dates ? `${name}:month` : name);
    const choosePeriod = (chosen) => choose([field.name, chosen, chosen && order].filter(Boolean).join(":"));
    return fields.length > 0 && [
      chooser("Kept field", field?.name, options, chooseField),
      (field?.dates || Boolean(period)) && chooser("Period", period, PERIODS, choosePeriod),
      Boolean(order) && chooser("Order of dates", order, ORDERS, (chosen) => choose(`${field.name}:${period}:${chosen}`)),
    ];
  }
}

/** What the server found wrong. Where dates can be read in two ways, the reader says which. */
export function refusal({ error, cause, orders }, by, choose) {
  if (!orders) return h("p.callout", { role: "alert" }, sentence(error));
  return h("div.callout.question", { role: "alert" },
    h("p", cause),
    h("div.choices", orders.map((order) => h("button", { onclick: () => choose(`${by}:${order}`) }, ORDERS[order]))));
}

export const asParameter = (value) => String(value ?? NO_VALUE);

export function groupName(value, period) {
  if (value == null) return period ? "Undated" : "No value";
  const styles = { month: { month: "short", year: "numeric" }, day: { day: "numeric", month: "short", year: "numeric" } };
  const date = new Date(value);
  return period in styles && !isNaN(date) ? date.toLocaleDateString("en-GB", { ...styles[period], timeZone: "UTC" }) : String(value);
}

/** The pages offer the user's own entities as one of the kinds. The API has a parameter for them. */
export const kindFilter = (kind) => (kind === "own" ? { only_own: true } : { kind });
