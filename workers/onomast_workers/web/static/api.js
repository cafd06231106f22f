export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const token = () => sessionStorage.getItem("token");

export const signIn = (value) => sessionStorage.setItem("token", value.trim().replace(/[^!-~]/g, "?"));

export const triedToken = () => token() !== null;

/** The query string of those values that are set. */
export function search(values) {
  const text = new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== "")).toString();
  return text && `?${text}`;
}

async function call(method, path, signal) {
  const headers = token() ? { Authorization: `Bearer ${token()}` } : {};
  const response = await fetch(`api/${path}`, { method, headers, signal });
  const reply = await response.json();
  if (!response.ok) throw new Refusal(response.status, reply.error);
  return reply;
}

export const get = (path, values = {}, signal = undefined) => call("GET", path + search(values), signal);

export const post = (path) => call("POST", path);

export async function download(path, values) {
  const { ticket } = token() ? await post(`tickets${search({ for: `/api/${decodeURIComponent(path)}` })}`) : {};
  Object.assign(document.createElement("a"), { href: `api/${path}${search({ ...values, ticket })}`, download: "" }).click();
}
