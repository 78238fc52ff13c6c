// The HTTP side of `Prefer: respond-async` and `Idempotency-Key`, for one proxy.
import { timingSafeEqual } from 'node:crypto';
import type { ResultSettings } from '../config/schema/operations.js';
import type { HttpCall } from '../endpoints/http/inbound/http-call.js';
import type { CallServer } from '../endpoints/http/inbound/http-inbound.js';
import { preferencesOf, type Preferences } from '../endpoints/http/inbound/preferences.js';
import { respond } from '../endpoints/http/inbound/respond.js';
import { REPLAYED_HEADER, RESULT_HEADER } from '../endpoints/http/result-names.js';
import { waitAtMost } from '../proxy/durations.js';
import type { BridgeEvents } from '../proxy/events.js';
import { Fault } from '../proxy/fault.js';
import { withHeaders, type Message } from '../proxy/message.js';
import { soapVersionOf } from '../formats/soap.js';
import { answerDone, answerPending } from './answers.js';
import { accountFor, ownerOf, slotFor, type CallerRules } from './callers.js';
import { headerDigest, isSameDigest, TOKEN_LENGTH, type CallRecord } from './record.js';
import {
  comparedCaller,
  comparedHeaders,
  differenceFrom,
  fingerprintOf,
  idempotencyKeyOf,
  type CallerReads,
} from './repeats.js';
import type { OrphanSearch, Results } from './results.js';
import type { Run, Runner } from './runner.js';
import type { Place } from './store.js';
import { randomToken } from './tokens.js';

interface StoredCallsParts extends Pick<CallerRules, 'seesCookieAndHost'> {
  /** Absent for a proxy with no steps. */
  readonly callerReads: CallerReads | undefined;
  readonly proxy: string;
  readonly settings: ResultSettings;
  readonly results: Results;
  readonly runner: Runner;
  readonly orphans: OrphanSearch;
  readonly events: BridgeEvents;
}

/** A request whose answer is to be kept, with the record that it would have as the first of its key. */
interface Submission {
  readonly call: HttpCall;
  readonly preferences: Preferences;
  readonly slot: string;
  readonly place: Place;
  readonly record: CallRecord;
  /** Those of its headers that must agree with the first request's. */
  readonly headers: readonly [name: string, value: string][];
}

const NO_PREFERENCES = preferencesOf({});
const NO_CONTENT: Message = { status: 204, body: Buffer.alloc(0), kind: 'bytes', headers: {} };

export class StoredCalls {
  readonly #rules: CallerRules;

  constructor(private readonly parts: StoredCallsParts) {
    this.#rules = { ...parts.settings, seesCookieAndHost: parts.seesCookieAndHost };
  }

  /** Serves the requests that have either header, and leaves the others to `plain`. */
  around(plain: CallServer): CallServer {
    return (call, reader) => {
      const { headers } = call.request;
      const preferences = headers.prefer ? preferencesOf(headers) : NO_PREFERENCES;
      const isStored = preferences.isAsync || headers['idempotency-key'] !== undefined;
      return isStored ? this.#submit(call, preferences, reader.whole) : plain(call, reader);
    };
  }

  /** Serves a result's URL. */
  readonly collect: CallServer = async (call) => {
    const { proxy, results, settings, orphans } = this.parts;
    const { request, response, exchange } = call;
    const { id = '' } = call.http.params;
    const slot = id.slice(0, TOKEN_LENGTH);
    const owner = ownerOf(call, settings.callerHeader);
    const secret = Buffer.from(id.slice(TOKEN_LENGTH));
    const isAnothers = (record: CallRecord) => !hasSecret(record, secret) || !isSameDigest(record.owner, owner);
    const patience = preferencesOf(request.headers).wait;
    response.setHeader('Cache-Control', 'no-store');
    const record = await results
      .waitFor(`${proxy}/${slot}`, { until: isAnothers, exchange, patience, orphans })
      .catch(throwAsUnknown);
    if (!record || isAnothers(record)) {
      throw new Fault('not-found', 'unknown', "there is no such result: it has expired, or it is another caller's");
    }
    if (record.state !== 'done') return answerPending(call, proxy, slot, record);
    response.setHeader(RESULT_HEADER, 'done');
    if (record.response) answerDone(call, record);
    else respond(response, NO_CONTENT, record.requestId);
  };

  async #submit(call: HttpCall, preferences: Preferences, read: () => Promise<Message>): Promise<void> {
    const { proxy, settings, callerReads } = this.parts;
    const { exchange } = call;
    const key = idempotencyKeyOf(call.request.headers);
    const request = withoutOwnPreferences(await read(), preferences);
    const rules = this.#rules;
    const owner = ownerOf(call, rules.callerHeader);
    const slot = key === undefined ? randomToken() : slotFor(key, owner, call, rules);
    const headers = key === undefined ? [] : comparedHeaders(call, request, rules);
    if (key !== undefined && callerReads) headers.push(...comparedCaller(call, rules, callerReads));
    const secret = randomToken();
    const record: CallRecord = {
      state: 'sending',
      secret,
      owner,
      account: accountFor(owner, call, rules),
      fingerprint: key && fingerprintOf(request),
      comparedHeaders:
        key === undefined ? undefined : headers.map(([name, value]) => headerDigest(secret, name, value)),
      requestId: exchange.id,
      soap: soapVersionOf(request),
      keepFor: settings.keepFor,
      // With every field there from the start, V8 copies a record much faster.
      awaiting: undefined,
      response: undefined,
    };
    const submission: Submission = { call, preferences, slot, place: `${proxy}/${slot}`, record, headers };
    // A request that was never sent gives its key up, and one of its duplicates is then the first.
    while (!(await this.#claim(submission))) {
      if (await this.#answerRepeat(submission).catch(throwAsUnknown)) return;
    }
    await this.#runFirst(submission, request);
  }

  /** False if the key is taken. */
  async #claim({ call, place, record }: Submission): Promise<boolean> {
    const { results, runner, settings } = this.parts;
    const wasUp = !results.store.problem;
    try {
      return await results.claim(place, record, call.exchange.remaining(), settings);
    } catch (error) {
      if (wasUp && results.store.problem) runner.withdraw(place, record);
      throw error;
    }
  }

  /** Runs the first request with its key, or an async one with no key, and answers its caller. */
  async #runFirst(submission: Submission, request: Message): Promise<void> {
    const { call, preferences, record } = submission;
    const { confirmed, ended } = await this.#start(submission, request);
    // From here the call reports itself, whatever becomes of this request.
    call.isReported = true;
    if (preferences.isAsync) {
      const early = await Promise.race([confirmed, ended]);
      if (early?.fault) throw early.fault;
      const patience = Math.min(
        preferences.wait - (performance.now() - call.exchange.startedAt),
        call.exchange.timeout,
      );
      if (patience <= 0 || (await waitAtMost(patience, ended)) === 'late')
        return this.#answerAccepted(submission, record);
    }
    const { done, fault } = await ended;
    if (fault) throw fault;
    answerDone(call, done);
  }

  async #start({ call, preferences, place, record }: Submission, request: Message): Promise<Run> {
    try {
      if (call.exchange.aborted) throw call.exchange.abortFault('not-sent', 'answer from the store of results');
      return this.parts.runner.start(place, record, request, call.exchange, preferences.isAsync);
    } catch (error) {
      await this.parts.results.release(place, record);
      throw error;
    }
  }

  /** Answers a duplicate from the first request's record. False if that record has gone. */
  async #answerRepeat(submission: Submission): Promise<boolean> {
    const { proxy, results, orphans, events } = this.parts;
    const { call, preferences, place } = submission;
    const { exchange } = call;
    const difference = (first: CallRecord) => differenceFrom(first, submission.record.fingerprint, submission.headers);
    const isAnother = (first: CallRecord) => difference(first) !== undefined;
    const until = (first: CallRecord) => isAnother(first) || (preferences.isAsync && first.state === 'pending');
    let first = await results.waitFor(place, { until, exchange, orphans });
    if (first?.state === 'pending' && preferences.isAsync && preferences.wait > 0) {
      first = await results.waitFor(place, { until: isAnother, exchange, patience: preferences.wait, orphans });
    }
    if (!first) return false;
    if (isAnother(first)) {
      throw new Fault('key-reused', 'not-sent', `this Idempotency-Key was used with ${difference(first)}`);
    }
    if (first.state !== 'done' && !until(first)) {
      const delivery = first.state === 'pending' ? 'sent' : 'unknown';
      throw new Fault('duplicate', delivery, 'the first request with this Idempotency-Key has no answer yet');
    }
    events.emit('replayed', { proxy, requestId: first.requestId });
    call.response.setHeader(REPLAYED_HEADER, 'true');
    if (first.state === 'done' && (!preferences.isAsync || preferences.wait > 0)) answerDone(call, first);
    else this.#answerAccepted(submission, first);
    return true;
  }

  #answerAccepted({ call, slot }: Submission, record: CallRecord): void {
    call.response.setHeader('Preference-Applied', 'respond-async');
    answerPending(call, this.parts.proxy, slot, record);
  }
}

/** Compares in constant time, so that the time says nothing about the secret. */
function hasSecret(record: CallRecord, given: Buffer): boolean {
  const secret = Buffer.from(record.secret);
  return secret.length === given.length && timingSafeEqual(secret, given);
}

/** Removes `respond-async`. A service that saw it might answer 202 itself, and that would be stored as the result. */
function withoutOwnPreferences(request: Message, { isAsync, others }: Preferences): Message {
  if (!isAsync) return request;
  return { ...request, headers: withHeaders(request.headers, { Prefer: others.join(', ') || undefined }) };
}

/** Rethrows a store's failure with the delivery `unknown`. An earlier request may have been sent, whatever the store says. */
function throwAsUnknown(error: unknown): never {
  const fault = Fault.from(error);
  throw fault.kind === 'overloaded' ? fault.after('unknown') : fault;
}
