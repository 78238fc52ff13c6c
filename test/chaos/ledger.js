/** The service answers these with 400, so that there are dead letters to list. */
export const isRefused = (token) => /^send-\d*00$/.test(token);

/** Everything that was seen of each request, by its unique token, and the verdict on it. */
export class Ledger {
  requests = 0;
  /** How many requests ended in each way. */
  outcomes = {};
  /** Confirmed by the broker, so they must be run, answered or dead-lettered. */
  #owed = new Set();
  #settled = new Set();
  #ran = new Set();
  #notSent = new Set();
  #completed = new Set();
  #crossed = [];
  #completedTwice = [];
  runsRepeated = 0;
  listings = 0;
  deadLetters = {};

  newToken(flow) {
    return `${flow}-${++this.requests}`;
  }

  count(outcome) {
    this.outcomes[outcome] = (this.outcomes[outcome] ?? 0) + 1;
  }

  confirmed(token) {
    this.#owed.add(token);
  }

  ran(token) {
    if (this.#ran.has(token)) this.runsRepeated++;
    this.#ran.add(token);
    // A request that awaits a reply is settled by the reply, and one that is refused by its dead letter.
    if (token.startsWith('send') && !isRefused(token)) this.#settled.add(token);
  }

  deadLettered(token, kind) {
    this.deadLetters[kind] = (this.deadLetters[kind] ?? 0) + 1;
    this.#settled.add(token);
  }

  /** `body` is the service's answer or an error, and either must name the token that it came for. */
  answered(token, body) {
    this.#settled.add(token);
    if (body === (token.startsWith('steps') ? `re re ${token}` : `re ${token}`)) return this.count('replied');
    const { requestId, kind, delivery } = body.startsWith('{') ? JSON.parse(body) : {};
    if (requestId !== token) this.#crossed.push(token);
    if (delivery === 'not-sent') this.#notSent.add(token);
    this.count(`${kind}, ${delivery}`);
  }

  /** A bridge reported the outcome of an HTTP request. */
  completed(token) {
    if (this.#completed.has(token)) this.#completedTwice.push(token);
    this.#completed.add(token);
  }

  get progress() {
    return this.#settled.size;
  }

  failures() {
    return {
      lost: [...this.#owed].filter((token) => !this.#settled.has(token)),
      crossed: this.#crossed,
      completedTwice: this.#completedTwice,
      notSentButRan: [...this.#notSent].filter((token) => this.#ran.has(token)),
    };
  }
}
