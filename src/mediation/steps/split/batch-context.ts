// A batch is sent with one set of headers, variables and URL parts. This decides which calls may share those.
import { digestOfParts } from '../../../proxy/digest.js';
import { isCredential, isIncidental } from '../../../proxy/end-to-end.js';
import { headerOf, type JmsDetails, type Message } from '../../../proxy/message.js';
import { TRAVELLING_HEADERS, type Callee } from '../../runtime/calls.js';
import { analyse } from '../../../expressions/analyse.js';
import { compileLookup } from '../../../expressions/lookups.js';
import { stringOf } from '../../../expressions/values.js';
import type { Run } from '../../runtime/run.js';
import type { Scene } from '../../../expressions/scene.js';
import type { ReachedStep } from '../../step-kind.js';
import { treesIn, treesOf } from '../../step-reads.js';

/** What the steps of a batch read of its calls, apart from their payloads. It is plain data. */
export interface Reads {
  /** Look-ups such as `header.X-Tenant`. */
  readonly lookups: readonly string[];
  /** They may read what no text of theirs names, as a script may. */
  readonly readsAnything: boolean;
}

/** A `restoreMessage` step. */
export type Restoring = Readonly<{ restoreMessage: string; keepPayload?: boolean }>;

/** These are of the batch itself, or differ for every call and say nothing of its caller. */
const OF_NO_CALL =
  /^((system|form|fault|env)\..*|message\.(body|preview|contentType|status|isSoapFault|messageId|deliveryCount)|request\.id|var\.gathered)$/;

/** `templates` are those that shape the batch itself. */
export function readsOf(placed: readonly ReachedStep[], templates: readonly (string | undefined)[]): Reads {
  const { lookups, computedScopes } = analyse([
    ...treesIn({ templates: [...templates, ...placed.flatMap(({ callee }) => callee?.templates ?? [])] }),
    ...placed.flatMap(treesOf),
  ]);
  const references = lookups.map(({ scope, name }) => `${scope}.${name}`);
  return {
    lookups: [...new Set(references)].filter((reference) => !OF_NO_CALL.test(reference)),
    readsAnything: computedScopes.length > 0 || placed.some(({ step, kind }) => kind.readsAnything?.(step)),
  };
}

/** Work that gives the same text for two calls only if they agree on what is read. */
export function compileAgreement({ lookups, readsAnything }: Reads): (scene: Scene) => string {
  const readers = lookups.map((reference) => compileLookup(reference, false));
  return (scene) => {
    const values = readers.map((read) => read(scene)).map((value) => (value === undefined ? null : stringOf(value)));
    return digestOfParts(readsAnything ? [values, allOf(scene)] : values);
  };
}

/** The headers that could say who calls or what is asked, in a fixed order. */
function tellingHeadersOf({ headers }: Pick<Message, 'headers'>): unknown[] {
  return Object.entries(headers)
    .map(([name, value]) => [name.toLowerCase(), String(value)] as const)
    .filter(([name]) => !isIncidental(name))
    .sort();
}

function allOf({ run: { http, message, variables } }: Scene): unknown[] {
  const held = Array.from(variables, ([name, value]) => [name, stringOf(value)]);
  return [
    http?.method,
    http?.path,
    http?.query,
    http?.params,
    http?.caller?.user,
    http?.caller?.claims,
    tellingHeadersOf(message),
    held,
  ];
}

/** The same for two calls only if `callees` would send them to the same place, with the same headers from steps. */
export function addressKeyOf({ message, request, variables, namedHeaders }: Run, callees: readonly Callee[]): string {
  if (callees.length === 0) return '';
  const filled = callees
    .flatMap(({ placeholders }) => placeholders)
    .map((name) => stringOf(variables.get(name) ?? request.http?.params[name]));
  const headers = [...namedHeaders]
    .filter((name) => !isIncidental(name))
    .sort()
    .map((name) => [name, headerOf(message.headers, name)]);
  const { method, path, subPath, query } = message.http ?? {};
  // A service on a queue is told the whole path.
  const toldPath = callees.some(({ isOnBroker }) => isOnBroker) ? path : undefined;
  return digestOfParts([filled, headers, method, toldPath, subPath, query, message.jms?.group, message.jms?.type]);
}

/** The same for two calls only if each saved message that the steps bring back is the same for both. */
export function savedKeyOf(run: Run, restored: readonly Restoring[]): string {
  const digests = restored.map(({ restoreMessage: name, keepPayload }) => {
    const saved = run.savedMessage(name)?.message;
    if (!saved) return '';
    const headers = tellingHeadersOf(saved);
    return keepPayload ? digestOfParts(headers) : digestOfParts([headers, saved.contentType], saved.body);
  });
  return digests.join();
}

/** One caller's login must not vouch for the messages of the others. */
export function dropCredentials(run: Run): void {
  for (const name of Object.keys(run.message.headers))
    if (isCredential(name.toLowerCase()) && !run.namedHeaders.has(name.toLowerCase()))
      run.setHeaders({ [name]: undefined });
}

/** Leaves a batch, which starts as a copy of its first call, only what its callers all sent. */
export function keepWhatAllSent(batch: Run, calls: readonly Run[]): void {
  const messages = calls.map(({ message }) => message);
  const travelling = TRAVELLING_HEADERS.map((name) => name.toLowerCase());
  for (const [name, value] of Object.entries(batch.message.headers)) {
    const isKept = travelling.includes(name.toLowerCase()) || batch.namedHeaders.has(name.toLowerCase());
    if (!isKept && messages.some(({ headers }) => headerOf(headers, name) !== String(value)))
      batch.setHeaders({ [name]: undefined });
  }
  const { jms } = batch.message;
  if (!jms) return;
  const shared = <Key extends keyof JmsDetails>(key: Key) =>
    messages.every((message) => message.jms?.[key] === jms[key]) ? jms[key] : undefined;
  // The batch must be as safe, and live as long, as any of its messages.
  const persistent = messages.some((message) => message.jms?.persistent) || jms.persistent;
  const timeToLive = messages.reduce((most, message) => Math.max(most, message.jms?.timeToLive ?? Infinity), 0);
  const details = {
    correlationId: shared('correlationId'),
    persistent,
    timeToLive: timeToLive === Infinity ? undefined : timeToLive,
  };
  batch.message = { ...batch.message, jms: { ...jms, ...details } };
}
