// The look-ups, such as `$header.X-Id`, which read one fact of a call.
import { randomUUID } from 'node:crypto';
import { isCredential } from '../proxy/end-to-end.js';
import { readableHeader } from '../proxy/message.js';
import { isSoapFault, soapActionOf } from '../formats/soap.js';
import { isObject, type Json } from '../formats/json.js';
import { hideSecrets } from '../proxy/secrets.js';
import { bodyText, formFields, jsonDocumentOf } from './readings.js';
import { statusIn, type Scene, type Snapshot } from './scene.js';
import type { Expression } from './expression.js';
import { jsonFragment } from './fragments.js';
import type { Value } from './values.js';
import { compileVariable, compileWholeVariable, fieldOf, wholeOf } from './variables.js';

const PREVIEW_BYTES = 4096;

const withQuery = (path: string, query: string) => (query ? `${path}?${query}` : path);

const FIELDS: Record<string, Record<string, (run: Snapshot, scene: Scene) => Value>> = {
  request: {
    id: ({ requestId }) => requestId,
    method: ({ http }) => http?.method,
    path: ({ http }) => http?.path,
    query: ({ http }) => http?.query,
    url: ({ http }) => http && withQuery(http.path, http.query),
    urlSuffix: ({ http }) => http && withQuery(http.subPath, http.query),
    origin: ({ http }) => http?.caller?.origin,
    remoteAddress: ({ http }) => http?.caller?.remoteAddress,
  },
  auth: {
    user: ({ http }) => http?.caller?.user,
    claims: (_run, scene) => claimAt([], scene),
  },
  message: {
    body: (_run, scene) => scene.read(bodyText),
    preview: ({ message: { body } }) =>
      body.toString('utf8', 0, PREVIEW_BYTES) + (body.length > PREVIEW_BYTES ? '…' : ''),
    contentType: ({ message }) => message.contentType,
    soapAction: ({ message }) => soapActionOf(message),
    isSoapFault: ({ message }) => isSoapFault(message.body, message.contentType),
    status: statusIn,
    messageId: ({ message }) => message.jms?.messageId,
    correlationId: ({ message }) => message.jms?.correlationId,
    priority: ({ message }) => message.jms?.priority,
    persistent: ({ message }) => message.jms?.persistent,
    type: ({ message }) => message.jms?.type,
    group: ({ message }) => message.jms?.group,
    deliveryCount: ({ message }) => message.jms?.deliveryCount,
  },
  fault: {
    kind: ({ fault }) => fault?.kind,
    message: ({ fault }) => fault?.message,
    status: ({ fault }) => fault?.status,
    delivery: ({ fault }) => fault?.delivery,
    backendStatus: ({ fault }) => fault?.backendStatus,
    body: ({ fault }, scene) => wholeOf(fault?.body, scene),
  },
  system: {
    time: () => new Date().toISOString(),
    millis: () => Date.now(),
    uuid: () => randomUUID(),
  },
};

const NAMED: Record<string, (name: string) => Expression> = {
  header: (name) =>
    name.toLowerCase() === 'content-type'
      ? ({ run }) => run.message.contentType
      : ({ run }) => readableHeader(run.message, name),
  path:
    (name) =>
    ({ run: { http } }) =>
      http && Object.hasOwn(http.params, name) ? http.params[name] : undefined,
  query:
    (name) =>
    ({ run }) =>
      new URLSearchParams(run.http?.query).get(name) ?? undefined,
  form: (name) => (scene) => {
    const fields = scene.read(formFields);
    const value = Object.hasOwn(fields, name) ? fields[name] : undefined;
    return value === undefined || typeof value === 'string' ? value : jsonFragment(value);
  },
  var: compileVariable,
  property: compileWholeVariable,
  env: (name) => () => (Object.hasOwn(process.env, name) ? process.env[name] : undefined),
};

/** At each level a claim's name may itself hold dots, as one that is a URL does. */
export function claimIn(parent: Json | undefined, words: readonly string[]): Json | undefined {
  if (words.length === 0) return parent;
  if (!isObject(parent) && !Array.isArray(parent)) return undefined;
  const claims = new Map(Object.entries(parent));
  for (let length = words.length; length > 0; length--) {
    const name = words.slice(0, length).join('.');
    if (claims.has(name)) return claimIn(claims.get(name), words.slice(length));
  }
  return undefined;
}

function claimAt(words: readonly string[], scene: Scene): Value {
  const claims = scene.run.http?.caller?.claims;
  if (claims === undefined) return undefined;
  const found = claimIn(
    scene.remember(claimAt, () => jsonDocumentOf(claims).exact),
    words,
  );
  return found === undefined || found === null ? undefined : jsonFragment(found);
}

/** A look-up such as `header.X-Id`. `isLogged` hides credentials. Throws for one that does not exist. */
export function compileLookup(reference: string, isLogged: boolean): Expression {
  const [, scope = '', name = ''] = /^(\w+)\.(.+)$/s.exec(reference) ?? [];
  if (isLogged && scope === 'header' && isCredential(name.toLowerCase())) return () => '[hidden]';
  if (isLogged && reference === 'fault.message') return ({ run: { fault } }) => fault && hideSecrets(fault.message, []);
  if (reference.startsWith('auth.claims.')) return (scene) => claimAt(name.split('.').slice(1), scene);
  if (reference.startsWith('fault.body.'))
    return (scene) => fieldOf(scene.run.fault?.body, name.split('.').slice(1), scene);
  const named = Object.hasOwn(NAMED, scope) ? NAMED[scope] : undefined;
  if (named) return named(name);
  const fields = Object.hasOwn(FIELDS, scope) ? FIELDS[scope] : undefined;
  const field = fields && Object.hasOwn(fields, name) ? fields[name] : undefined;
  if (field) return (scene) => field(scene.run, scene);
  const choices = fields
    ? Object.keys(fields).map((known) => `$${scope}.${known}`)
    : Object.keys({ ...NAMED, ...FIELDS }).map((known) => `$${known}.*`);
  throw new Error(`$${reference} is not a look-up; expected one of ${choices.join(', ')}`);
}
