// The line at the foot of the window that says how an action went.

import { h } from "./dom.js";
import { sentence } from "./parts.js";

const notice = document.querySelector("#notice");

export function tell(message, tone, button = null) {
  const line = h(`p.${tone}`, h("span", sentence(message)), button);
  notice.replaceChildren(line);
  setTimeout(() => line.remove(), tone === "bad" || button ? 12000 : 3000);
}
