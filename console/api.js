const READ_TIMEOUT = 15_000;

/** An answer of the admin port that is not a success. */
export class Refusal extends Error {
  constructor(status, detail, delivery) {
    super(status === 401 ? 'the admin token is missing or has changed' : detail);
    this.status = status;
    this.delivery = delivery;
  }
}

/** Asks the admin port: a POST where there is a body. Rejects with a Refusal, or another error if nothing answers. */
export async function request(path, body, signal) {
  // An address that holds a login cannot be fetched, so the page's own is rebuilt without one.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const headers = { 'Content-Type': 'application/json', 'X-Requested-With': 'console' };
  const post = body && { method: 'POST', body: JSON.stringify(body) };
  const response = await fetch(url, { ...post, headers, signal });
  if (response.ok) return response;
  // A gateway in front of the port may answer with a page of its own.
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `the answer was ${response.status}`, problem.delivery);
}

export const ask = async (path, body, signal) => (await request(path, body, signal)).json();

/** For what the page reads again and again, and so does not wait long for. */
export const read = (path) => ask(path, undefined, AbortSignal.timeout(READ_TIMEOUT));

export const pathOf = ({ name }, action) => `proxies/${encodeURIComponent(name)}/${action}`;

/** Numbers questions, so that the answer to an earlier one cannot replace that to a later one. */
export function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}
