import { cleanAddress, jmsTarget, type JmsOptions } from './jms.js';
import { milliseconds } from './parameters.js';
import type { Tag } from './tag.js';
import type { Mapping, Translation } from './translation.js';

/** What the mediators before it have decided about a send. */
export interface Sending {
  readonly oneWay: boolean;
  readonly jms: JmsOptions;
  /** The To header, for an endpoint that has no address. */
  readonly to: string | undefined;
  /** The HTTP method where an endpoint names none, and the message's own does not count. */
  readonly method?: string;
  /** Translates a property that is written inside the endpoint. */
  setProperty(property: Tag): void;
  /** The placeholder that stands for a property in a URI template. */
  placeholderFor(property: string, tag: Tag): string;
}

export interface Endpoint {
  readonly target: Mapping;
  readonly timeout?: number;
  /** The form to convert the request to. */
  readonly form?: string;
  /** Whether the caller's sub-path and query are added. Undefined for a destination. */
  readonly takesSuffix?: boolean;
  /** They are added to a request that came as SOAP too. */
  readonly isRest?: boolean;
}

const FORMS: Record<string, string> = { soap11: 'soap11', soap12: 'soap12', pox: 'xml', rest: 'xml' };
const DEFAULT_JMS_WAIT = 30_000;

const ADVICE: Record<string, string> = {
  wsdl: 'a WSDL endpoint is not supported; use an <address> with the URL of its port',
  recipientlist: 'a recipient list is not supported; use a send with OUT_ONLY for each recipient, or a topic',
  enableSec: 'WS-Security is not supported; leave this service on WSO2, or use TLS',
  enableRM: 'WS-ReliableMessaging is not supported; remove it, and send through a queue',
  enableAddressing: 'WS-Addressing is not supported; remove it, or add its blocks with header mediators',
  session: 'sticky sessions are not supported; remove <session>, or put a load balancer in front of the backends',
  oauth: 'OAuth for a backend is not supported; call the token service, and set the Authorization header',
};

export function translateEndpoint(
  tag: Tag,
  sending: Sending,
  translation: Translation,
  seen: readonly Tag[] = [],
): Endpoint {
  return tag.translate(() => endpointOf(tag, sending, translation, seen));
}

function endpointOf(tag: Tag, sending: Sending, translation: Translation, seen: readonly Tag[]): Endpoint {
  if (seen.includes(tag)) tag.refuse('this endpoint refers to itself');
  const inner = (one: Tag, how = sending) => translateEndpoint(one, how, translation, [...seen, tag]);
  tag.attribute('name');
  if (tag.attribute('key-expression'))
    tag.refuse('an endpoint that is chosen by an expression is not supported; use a switch');
  if (tag.attribute('template')) tag.refuse('an endpoint template is not supported; write the endpoint out');
  const key = tag.attribute('key');
  if (key) return inner(translation.project.find('endpoint', key, tag));
  refuseKnown(tag);
  for (const stray of tag.children.filter(({ name }) => /^(timeout|suspendOnFailure|markForSuspension)$/.test(name))) {
    translation.report.note(
      stray.done().location,
      `<${stray.name}> is outside the address, so it does nothing, in Synapse too`,
    );
  }
  for (const property of tag.all('property')) sending.setProperty(property);
  const group = tag.child('failover') ?? tag.child('loadbalance') ?? tag.child('loadBalance');
  if (group) {
    const setProperty = (property: Tag) =>
      property.refuse('a property on one member of a group is not supported; move it before the send');
    const members = group.all('endpoint').map((one) => inner(one, { ...sending, setProperty }));
    return translateGroup(group, members, translation);
  }
  const leaf = tag.child('address') ?? tag.child('http') ?? tag.child('default');
  return leaf ? translateLeaf(leaf, sending, translation) : tag.refuse('the endpoint has no address');
}

function refuseKnown(tag: Tag): void {
  const found = tag.children.find(({ name }) => Object.hasOwn(ADVICE, name));
  found?.refuse(ADVICE[found.name] ?? '');
}

function translateGroup(tag: Tag, members: readonly Endpoint[], translation: Translation): Endpoint {
  const [first] = members;
  if (!first) tag.refuse(`<${tag.name}> has no endpoints`);
  if (
    !/RoundRobin$/i.test(tag.attribute('algorithm') ?? tag.attribute('policy') ?? 'RoundRobin') ||
    /Weighted/.test(tag.attribute('algorithm') ?? '')
  ) {
    tag.refuse('only round-robin balancing is supported; remove the algorithm');
  }
  if (members.some(({ form, takesSuffix }) => form !== first.form || takesSuffix !== first.takesSuffix)) {
    tag.refuse('the members of a group must be of one kind and format');
  }
  const kind = tag.name === 'failover' ? 'failover' : 'roundRobin';
  const targets = members.flatMap(({ target }) => {
    if (!target.failover && !target.roundRobin) return [target];
    return (
      (target[kind] as Mapping[] | undefined) ??
      tag.refuse('a group inside another kind of group is not supported; use one list')
    );
  });
  const timeouts = members.flatMap(({ timeout }) => timeout ?? []);
  if (timeouts.length > 0) {
    translation.report.note(
      tag.location,
      'a request that times out is not repeated on the next member, which could do the work twice',
    );
  }
  const timeout = timeouts.length > 0 ? Math.max(...timeouts) : undefined;
  return { ...first, timeout, target: translation.from(tag, { [kind]: targets }) };
}

function translateLeaf(tag: Tag, sending: Sending, translation: Translation): Endpoint {
  const { report } = translation;
  refuseKnown(tag);
  for (const tuning of ['suspendOnFailure', 'markForSuspension', 'retryConfig'].flatMap((name) => tag.all(name))) {
    report.note(
      tuning.done().location,
      `<${tuning.name}> has no effect here: a request that was not sent is tried again`,
    );
  }
  const format = tag.attribute('format')?.toLowerCase();
  const form =
    format === undefined || format === 'leave_as_is'
      ? undefined
      : Object.hasOwn(FORMS, format)
        ? FORMS[format]
        : tag.refuse(`format="${format}" is not supported; use an <http> endpoint with a uri-template`);
  if (/^(mtom|swa)$/i.test(tag.attribute('optimize') ?? ''))
    tag.refuse('MTOM and SwA are not supported; remove "optimize"');
  const written = tag.name === 'default' ? sending.to : tag.required(tag.name === 'http' ? 'uri-template' : 'uri');
  const endpoint = translateAddress(written, tag, sending, translation);
  const { target } = endpoint;
  if (target.http) {
    target.method = tag.attribute('method')?.toUpperCase() ?? (form?.startsWith('soap') ? 'POST' : sending.method);
    target.auth = credentialsOf(tag.child('authentication'), translation);
  }
  const limit = timeoutOf(tag.child('timeout'), translation);
  const wait = target.http || sending.oneWay ? Infinity : (endpoint.timeout ?? DEFAULT_JMS_WAIT);
  const takesSuffix = endpoint.takesSuffix && tag.name !== 'http' && !form?.startsWith('soap');
  return {
    target,
    form,
    takesSuffix,
    isRest: format === 'rest',
    timeout: limit ? Math.min(limit, wait) : endpoint.timeout,
  };
}

/** An HTTP or JMS address. */
export function translateAddress(
  written: string | undefined,
  tag: Tag,
  sending: Sending,
  translation: Translation,
): Endpoint {
  if (!written)
    tag.refuse('this sends to whatever address the caller names, which is not supported; give it an endpoint');
  const uri = cleanAddress(
    /^\s*jms:/i.test(written)
      ? written
      : translation.settings.resolve(written.trim(), tag.location, 'http://localhost'),
  );
  if (/^jms:/i.test(uri)) {
    const resolved = uri.replace(/^[^?]*/, (path) => translation.settings.resolve(path, tag.location));
    const { target, wait } = jmsTarget(resolved, tag.location, sending.oneWay, sending.jms, translation);
    return { target: translation.from(tag, target), timeout: wait };
  }
  if (/^(legacy-encoding:)?(\{|https?:\/\/[^/?]*\{)/i.test(uri)) {
    tag.refuse("a host that a message chooses is not supported; write the backend's host in the URL, or use a switch");
  }
  if (!/^(legacy-encoding:)?https?:/i.test(uri)) {
    tag.refuse(`the transport "${uri.replace(/:.*/s, '')}" is not supported; use an http, https or jms address`);
  }
  const http = uri.replace(/^legacy-encoding:/, '').replace(/\{([^{}]*)\}/g, (_placeholder, property: string) => {
    if (!/^\w[\w.-]*$/.test(property))
      tag.refuse(`{${property}} in a URI template is not supported; use plain {uri.var.name} parts`);
    return `{${sending.placeholderFor(property, tag)}}`;
  });
  return {
    target: translation.from(tag, { http, method: sending.method, oneWay: sending.oneWay || undefined }),
    takesSuffix: true,
  };
}

function timeoutOf(tag: Tag | undefined, { report, settings }: Translation): number | undefined {
  const [duration, action] = [tag?.child('duration'), tag?.child('responseAction') ?? tag?.child('action')];
  if (action && action.text !== 'fault')
    report.note(action.location, 'a timeout is always a fault here, so that no caller is left waiting');
  return duration && milliseconds(settings.resolve(duration.text, duration.location), duration.location, 'a timeout');
}

function credentialsOf(tag: Tag | undefined, translation: Translation): Mapping | undefined {
  if (!tag) return undefined;
  refuseKnown(tag);
  const basic = tag.child('basicAuth');
  const part = (name: string) => {
    const text = basic?.child(name)?.text ?? '';
    if (text.startsWith('{') && !/^\{\s*wso2:vault-lookup/.test(text))
      tag.refuse('credentials from an expression are not supported; write $SYSTEM:NAME to use the environment');
    return translation.settings.resolve(text, tag.location);
  };
  return basic && { basic: { username: part('username'), password: part('password') } };
}
