// Calls to the service. Paths are relative, so a proxy may serve it under a prefix.

import {dropToken, keepToken, token} from "./session.js";

// A Failure is a call that was not carried out. Its status is 0 if there was no answer.
export class Failure extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }

  get passing() { return [0, 429, 502, 503, 504].includes(this.status); }
}

const unreachable = () => { throw new Failure(0, "the service does not answer"); };

// withQuery leaves out the parameters that are empty.
export function withQuery(path, query = {}) {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return text ? `${path}?${text}` : path;
}

async function send(url, options) {
  const response = await fetch(url, options).catch(unreachable);
  if (response.ok) return response;
  const {detail} = await response.json().catch(() => ({}));
  throw new Failure(response.status, detail ?? `the answer was HTTP status ${response.status}`);
}

export async function request(path, {method, query, body, signal} = {}) {
  const sent = token(), headers = {Authorization: `Bearer ${sent}`, ...body && {"Content-Type": "application/json"}};
  try {
    return await send(withQuery(`api/v1${path}`, query), {method, headers, signal, body: body && JSON.stringify(body)});
  } catch (failure) {
    if (failure.status === 401 && sent === token()) dropToken(failure.message);
    throw failure;
  }
}

export const call = async (path, options) => (await request(path, options)).json().catch(unreachable);

export const jobPath = (id, rest = "") => `/jobs/${encodeURIComponent(id)}${rest}`;

export async function redeem(ticket) {
  keepToken(await (await send("sign-in", {method: "POST", body: ticket})).text());
}

// exchange signs in with a token, which is sent once and not kept. What follows its dot pins the
// certificate, which a browser checks for itself.
export async function exchange(pasted) {
  const headers = {Authorization: `Bearer ${pasted.trim().split(".")[0]}`};
  await redeem((await (await send("api/v1/tickets", {method: "POST", headers})).json()).ticket);
}
