// Translates proxy services, inbound endpoints on a broker, and the main sequence.
import { resolve } from 'node:path';
import { canonicalKey } from '../../project/registry.js';
import { SettingText, settledNumber, type Text } from '../../project/setting-text.js';
import type { Tag } from '../../project/tag.js';
import { literal, lookup } from '../expressions/expression.js';
import { FileName } from '../file-name.js';
import type { Mapping, Proxy } from '../steps.js';
import type { Translation } from '../translation.js';
import { jmsSource } from '../transports/jms.js';
import { parametersOf, type Parameter } from '../transports/parameters.js';
import { rabbitSource, takingAction } from '../transports/rabbitmq.js';
import { pace } from './pacing.js';
import { translateService, type Service } from './service-flow.js';

/** The sequences of a target or a resource, each inline or by name. */
export function sequencesOf(parent: Tag, { project, report }: Translation) {
  const sequence = (name: string) => {
    const key = parent.attribute(name);
    if (!key || (key === 'fault' && !project.named('sequence', key))) return parent.child(name);
    parent.child(name)?.done();
    return report.attempt(() => project.find('sequence', key, parent));
  };
  return {
    inSequence: sequence('inSequence'),
    outSequence: sequence('outSequence'),
    faultSequence: sequence('faultSequence'),
  };
}

function isStopped(tag: Tag, attribute: string, value: string, { report }: Translation): boolean {
  const stopped = tag.attribute(attribute)?.toLowerCase() === value;
  if (stopped) report.note(tag.done().location, `${attribute}="${value}", so this service is left out`);
  return stopped;
}

/** What a proxy does with a message. */
export function targetOf(tag: Tag, translation: Translation) {
  const { project, report } = translation;
  const secured = tag.children.find((child) => /^(enableSec|policy)$/.test(child.name));
  secured?.refuse(
    'WS-Security and policies are not supported; leave this service on WSO2, or use TLS and auth in YAML',
  );
  const target = tag.child('target') ?? tag.refuse('<proxy> needs a <target>');
  for (const stray of target.children.filter((child) => !/^(endpoint|(in|out|fault)Sequence)$/.test(child.name))) {
    report.note(stray.done().location, `<${stray.name}> is in no sequence, so it does nothing, in Synapse too`);
  }
  const key = target.attribute('endpoint');
  const parts = {
    ...sequencesOf(target, translation),
    endpoint: key ? project.find('endpoint', key, target) : target.child('endpoint'),
  };
  if (!parts.inSequence && !parts.endpoint && !target.attribute('inSequence'))
    target.refuse('the target needs an inSequence or an endpoint');
  return parts;
}

/** The proxy for a service that listens on RabbitMQ. */
function overRabbit(service: Omit<Service, 'from'>, parameters: readonly Parameter[], translation: Translation): Proxy {
  const { from, throttle } = rabbitSource(service.tag, parameters, translation);
  const proxy = translateService({ ...service, from }, translation);
  proxy.request.unshift(takingAction());
  if (throttle) pace(proxy, throttle.period, throttle.count * settledNumber(from.concurrency));
  return proxy;
}

export function translateProxy(tag: Tag, translation: Translation): void {
  const { project, report, server } = translation;
  if (isStopped(tag, 'startOnLoad', 'false', translation)) return;
  const name = tag.required('name');
  const parts = targetOf(tag, translation);
  const rules = tag
    .all('parameter')
    .find((one) => one.attribute('name') === 'transport.jms.ContentType')
    ?.child('rules');
  const parameters = parametersOf(tag, project);
  const isForJms = server.listeners.size > 0 || parameters.some((one) => one.name.startsWith('transport.jms.'));
  const written = tag.attribute('transports')?.toLowerCase().replace(/^all$/, '');
  const transports = (written || (isForJms ? 'http jms' : 'http')).split(/[\s,]+/).filter(Boolean);
  if (!written && !isForJms)
    report.note(
      tag.location,
      'no transports are named, so this is served over HTTP; add transports="http jms" for a queue too',
    );
  const other = transports.find((transport) => !/^(https?|jms|rabbitmq|local)$/.test(transport));
  if (other)
    tag.refuse(
      `the transport "${other}" is not supported; use http, https, jms or rabbitmq, or leave this service on WSO2`,
    );
  const isHttp = transports.some((one) => one.startsWith('http'));
  const isJms = transports.includes('jms');
  if (transports.every((one) => one === 'local'))
    tag.refuse('the local transport is not supported; use a named sequence');
  if (transports.includes('https') && !transports.includes('http')) translation.needingTls.push(tag.location);
  const service = {
    tag,
    ...parts,
    builtIn: {
      'proxy.name': literal(name),
      // A proxy with no WSDL has this one operation.
      ...(!tag.child('publishWSDL') && { OperationName: literal('mediate') }),
      ARTIFACT_NAME: literal(`proxy${name}`),
      REST_URL_POSTFIX: lookup('request', 'urlSuffix'),
    },
  };

  const published = tag.child('publishWSDL');
  if (published && !isHttp)
    report.note(published.done().location, 'this proxy takes no HTTP requests, so its WSDL is not published');
  if (isHttp) {
    const path = parameters.find((one) => one.name === 'ServiceURI')?.value ?? `/services/${encodeURI(name)}`;
    const proxy = translateService({ ...service, from: { http: `${path}/*`, axis2Ports: true } }, translation);
    translation.addProxy(
      name,
      Object.assign(proxy, { wsdl: published && report.attempt(() => wsdlOf(published, translation)) }),
    );
  }
  const isForRabbit = (one: Parameter) => transports.includes('rabbitmq') && one.name.startsWith('rabbitmq.');
  if (transports.includes('rabbitmq')) {
    const proxy = overRabbit(service, parameters.filter(isForRabbit), translation);
    translation.addProxy(isHttp || isJms ? `${name}-rabbitmq` : name, proxy);
  }
  const others = parameters.filter((one) => one.name !== 'ServiceURI' && !isForRabbit(one));
  if (!isJms) return translation.parameters(others).finish(report);
  const from = report.attempt(() => jmsSource(tag, others, rules, translation)) ?? { queue: name, reply: {} };
  rules?.reportUnread(report);
  translation.addProxy(isHttp ? `${name}-jms` : name, translateService({ ...service, from }, translation));
}

function wsdlOf(tag: Tag, translation: Translation): Text | FileName | Mapping {
  const { project, report } = translation;
  const located = (written: Text, user: Tag) => {
    const text = SettingText.of(written);
    if (/^https?:/i.test(text.value)) return text;
    const uri = text.settle();
    const file = project.fileAt(uri, user);
    if (!project.files.has(file))
      report.note(user.location, `${uri} is not found, so ?wsdl answers 502 until ${file} is there`);
    return project.files.isArchived(file) ? project.files.text(file).trim() : new FileName(file);
  };
  const byKey = (key: string, user: Tag) => {
    const entry = project.named('localEntry', key)?.read();
    const source = entry?.attribute('src');
    if (entry && source) return located(source, entry);
    const found = project.resource(key, user);
    if (found) return found.file ? new FileName(found.file) : found.text;
    report.note(user.location, `no file has the key ${key}, so ?wsdl answers 502`);
    return new FileName(resolve(project.directory, 'registry', canonicalKey(key)));
  };
  const imports = tag.all('resource').map((one) => [one.required('location'), byKey(one.required('key'), one)]);
  const uri = tag.attribute('uri');
  const key = tag.attribute('key');
  if (tag.attribute('endpoint')) tag.refuse('a WSDL from an endpoint is not supported; give its uri');
  const inline = tag.child('definitions') ?? tag.child('description');
  const source = uri
    ? located(translation.settings.resolve(uri, tag.location, 'http://localhost'), tag)
    : key
      ? byKey(key, tag)
      : inline?.done().xml();
  if (!source) tag.refuse('<publishWSDL> needs a uri, a key or a WSDL inside it');
  return imports.length > 0 ? { source, imports: Object.fromEntries(imports) as Mapping } : source;
}

/** What an inbound endpoint does with a message. */
export function inboundFlowOf(tag: Tag, { project, report }: Translation) {
  const find = (key: string | undefined) =>
    key && (key !== 'fault' || project.named('sequence', key))
      ? report.attempt(() => project.find('sequence', key, tag))
      : undefined;
  return {
    inSequence: find(tag.required('sequence')),
    faultSequence: find(tag.attribute('onError')),
    builtIn: { 'inbound.endpoint.name': literal(tag.required('name')) },
  };
}

export function translateInbound(tag: Tag, translation: Translation): void {
  const { project, report } = translation;
  if (isStopped(tag, 'suspend', 'true', translation)) return;
  const name = tag.required('name');
  const protocol = tag.attribute('protocol')?.toLowerCase() ?? 'custom';
  if (protocol !== 'jms' && protocol !== 'rabbitmq')
    tag.refuse(`an inbound endpoint for ${protocol} is not supported; use HTTP, JMS or RabbitMQ, or a scheduled task`);
  const parameters = parametersOf(tag.child('parameters'), project);
  const service = { tag, ...inboundFlowOf(tag, translation) };
  if (protocol === 'rabbitmq') return translation.addProxy(name, overRabbit(service, parameters, translation));
  const from = report.attempt(() => jmsSource(tag, parameters, undefined, translation)) ?? { queue: name, reply: {} };
  translation.addProxy(name, translateService({ ...service, from }, translation));
}

/** The main sequence, which both requests and their replies pass. */
export function mainOf({ project }: Translation) {
  const tag = project.named('sequence', 'main') ?? project.looseMain?.parent;
  const mediators = tag?.name === 'sequence' ? tag.children : project.looseMain?.mediators;
  return tag && { inSequence: tag, outSequence: tag, mediators };
}

/** The main sequence takes every HTTP request that no service does. The stock one only forwards, and is left out. */
export function translateMain(translation: Translation): void {
  const { report } = translation;
  const main = mainOf(translation);
  if (!main) return;
  const { inSequence: tag, mediators } = main;
  const inside = (mediators ?? []).flatMap((one) => [one, ...one.descendants()]);
  const isIdle = (one: Tag) =>
    /^(in|out|log|filter|send|drop|property|description)$/.test(one.name) && one.attribute('name') !== 'RESPONSE';
  if (inside.every(isIdle)) {
    if (!tag.isRead || tag.name !== 'sequence') mediators?.forEach((one) => one.done());
    return report.note(
      tag.read().location,
      'the main sequence names no endpoint, so it is left out, and other paths get 404',
    );
  }
  const service = { tag: tag.read(), from: { http: '/*' }, ...main };
  translation.addProxy('main', translateService(service, translation));
}
