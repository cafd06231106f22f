// Elements are built from nodes and never from markup, so a user's text can only ever be text.

const SVG = new Set(["svg", "path", "line"]);
const EVENTS = ["onclick", "onchange", "oninput", "onsubmit", "onkeydown", "onpointermove", "onpointerleave"];
// The reader's own doing, which no drawing knows of.
const KEPT = ["open", "data-typing"];

/** h("a.more", {href}, "text", child, [children]); null and false are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (EVENTS.includes(name)) node[name] = value;
    else if (name === "style") node.style.cssText = value;
    else if (name === "class") node.classList.add(value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of content.flat(Infinity)) if (child != null && child !== false && child !== "") node.append(child);
  return node;
}

/** Changes only what differs, so a refresh keeps the focus, the selection and what is being typed. */
export function patch(parent, nodes) {
  const wanted = nodes.flat(Infinity).filter(Boolean);
  const keys = new Set(wanted.map(keyOf));
  for (const old of [...parent.childNodes]) if (!keys.has(keyOf(old))) old.remove();
  let old = parent.firstChild;
  for (const node of wanted) {
    if (old && keyOf(old) === keyOf(node)) {
      update(old, node);
      old = old.nextSibling;
    } else parent.insertBefore(node, old);
  }
  while (old) {
    const next = old.nextSibling;
    old.remove();
    old = next;
  }
}

// A focused button must not turn into another job's when the list moves, hence data-key.
const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;

function update(old, node) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!KEPT.includes(name) && !node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const event of EVENTS) old[event] = node[event];
  const { value, checked } = node;
  patch(old, [...node.childNodes]);
  if (old.matches("input:not(:focus, [data-typing]), input[type=radio], select")) Object.assign(old, { value, checked });
}
