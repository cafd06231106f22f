// A first explanation compiles the linker. An outage shows sooner, as the server's health is asked for apart.
const REQUEST_MS = 120_000;
const HEALTH_MS = 5000;

/** The server answered, and said no. `reply` is all that it said. */
export class Refusal extends Error {
  constructor(status, reply) {
    super(reply.error);
    Object.assign(this, { status, reply });
  }
}

/** Its `cause` is a sentence. */
export class NoAnswer extends Error {
  message = "The server does not answer. Check that `onomast serve` is running, then try again.";
}

const token = () => sessionStorage.getItem("token");

export const signIn = (value) => sessionStorage.setItem("token", value.trim().replace(/[^!-~]/g, "?"));

export const triedToken = () => token() !== null;

/** The query string of those values that are set. */
export function search(values) {
  const text = new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== "")).toString();
  return text && `?${text}`;
}

async function call(method, path, { signal, body, patience = REQUEST_MS } = {}) {
  const headers = { ...(token() && { Authorization: `Bearer ${token()}` }), ...(body && { "Content-Type": "application/json" }) };
  const timeout = AbortSignal.timeout(patience);
  let response, reply;
  try {
    response = await fetch(`api/${path}`, { method, headers, signal: AbortSignal.any([timeout, signal ?? timeout]), body: body && JSON.stringify(body) });
    // A proxy's page about a server that is down is no JSON.
    reply = await response.json();
  } catch (error) {
    if (signal?.aborted) throw error;
    const cause = timeout.aborted ? `No reply for ${patience / 1000} s.` : response ? `HTTP ${response.status}, from a proxy.` : `${error.message}.`;
    throw new NoAnswer(undefined, { cause });
  }
  if (!response.ok) throw new Refusal(response.status, reply);
  return reply;
}

export const get = (path, values = {}, signal = undefined) => call("GET", path + search(values), { signal });

export const post = (path, body = undefined) => call("POST", path, { body });

export const health = () => call("GET", "health", { patience: HEALTH_MS });

export const remove = (path) => call("DELETE", path);

/** Like `get`, but a request that the server finds fault with gives {refusal}, for a page that shows it in place. */
export async function attempt(path, values, signal) {
  try {
    return await get(path, values, signal);
  } catch (error) {
    if (![400, 404].includes(error.status)) throw error;
    return { refusal: error.reply };
  }
}

/** Asks first, since a page never hears how a download went. Returns what to tell the user. */
export async function download(path, values) {
  const { name } = await get(path, { ...values, check: 1 });
  const { ticket } = token() ? await post(`tickets${search({ for: `/api/${decodeURIComponent(path)}` })}`) : {};
  Object.assign(document.createElement("a"), { href: `api/${path}${search({ ...values, ticket })}`, download: "" }).click();
  return `Downloading ${name}.`;
}

/** Keeps a request's reply until the request, or the `version` of what it reads, changes. */
export function remembering(request = get) {
  let asked, reply;
  return async (path, values, version, signal) => {
    const wanted = JSON.stringify([path, values, version]);
    if (asked !== wanted) [reply, asked] = [await request(path, values, signal), wanted];
    return reply;
  };
}
