import { existsSync } from 'node:fs';
import { jmsSource } from './jms.js';
import { literal } from './lookups.js';
import { parametersOf } from './parameters.js';
import { translateService, type Service } from './service-flow.js';
import type { Tag } from './tag.js';
import type { Mapping, Translation } from './translation.js';

/** The sequences of a target or a resource, each inline or by name. */
function sequencesOf(parent: Tag, { project, report }: Translation) {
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

export function translateProxy(tag: Tag, translation: Translation): void {
  const { project, report, server } = translation;
  if (isStopped(tag, 'startOnLoad', 'false', translation)) return;
  const name = tag.required('name');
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

  const rules = tag
    .all('parameter')
    .find((one) => one.attribute('name') === 'transport.jms.ContentType')
    ?.child('rules');
  const parameters = parametersOf(tag);
  const isForJms = server.listeners.size > 0 || parameters.some((one) => one.name.startsWith('transport.jms.'));
  const written = tag.attribute('transports')?.toLowerCase().replace(/^all$/, '');
  const transports = (written || (isForJms ? 'http jms' : 'http')).split(/[\s,]+/).filter(Boolean);
  if (!written && !isForJms)
    report.note(
      tag.location,
      'no transports are named, so this is served over HTTP; add transports="http jms" for a queue too',
    );
  const other = transports.find((transport) => !/^(https?|jms|local)$/.test(transport));
  if (other)
    tag.refuse(`the transport "${other}" is not supported; use http, https or jms, or leave this service on WSO2`);
  const [isHttp, isJms] = [transports.some((one) => one.startsWith('http')), transports.includes('jms')];
  if (transports.every((one) => one === 'local'))
    tag.refuse('the local transport is not supported; use a named sequence');
  if (transports.includes('https') && !transports.includes('http')) translation.needingTls.push(tag.location);
  const service = { tag, ...parts, builtIn: { 'proxy.name': literal(name), REST_URL_POSTFIX: '$request.urlSuffix' } };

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
  const others = parameters.filter((one) => one.name !== 'ServiceURI');
  if (!isJms) return translation.parameters(others).finish(report);
  const from = report.attempt(() => jmsSource(tag, others, rules, translation)) ?? { queue: name, reply: {} };
  rules?.reportUnread(report);
  translation.addProxy(isHttp ? `${name}-jms` : name, translateService({ ...service, from }, translation));
}

function wsdlOf(tag: Tag, translation: Translation): string | Mapping {
  const { project, report } = translation;
  const located = (uri: string, user: Tag) => {
    if (/^https?:/i.test(uri)) return uri;
    const file = project.fileAt(uri, user);
    if (!existsSync(file))
      report.note(user.location, `${uri} is not found, so ?wsdl answers 502 until ${file} is there`);
    return file;
  };
  const byKey = (key: string, user: Tag) => {
    const entry = project.named('localEntry', key)?.read();
    const source = entry?.attribute('src');
    return entry && !source
      ? (project.content(key) ?? '')
      : located(source ?? key.replace(/^\w+:\/*/, ''), entry ?? user);
  };
  const imports = tag.all('resource').map((one) => [one.required('location'), byKey(one.required('key'), one)]);
  const [uri, key] = [tag.attribute('uri'), tag.attribute('key')];
  if (tag.attribute('endpoint')) tag.refuse('a WSDL from an endpoint is not supported; give its uri');
  const inline = tag.child('definitions') ?? tag.child('description');
  const source = uri
    ? located(translation.resolve(uri, tag.location), tag)
    : key
      ? byKey(key, tag)
      : inline?.done().xml();
  if (!source) tag.refuse('<publishWSDL> needs a uri, a key or a WSDL inside it');
  return imports.length > 0 ? { source, imports: Object.fromEntries(imports) as Mapping } : source;
}

export function translateApi(tag: Tag, translation: Translation): void {
  const name = tag.required('name');
  const [version, versionType] = [tag.attribute('version'), tag.attribute('version-type')];
  const written = tag.required('context').replace(/\/$/, '');
  const context = !version
    ? written
    : written.includes('{version}')
      ? written.replace('{version}', version)
      : versionType === 'url' || versionType === 'context'
        ? `${written}/${version}`
        : written;
  if (tag.attribute('hostname') || Number(tag.attribute('port')) > 0) {
    tag.refuse('an API for one host name or port is not supported; remove that, and give it a context of its own');
  }
  const handler = tag.child('handlers')?.done().children[0];
  handler?.refuse('API handlers are not supported; import the file, and use auth, cors or rateLimit in YAML');
  const resources = tag.all('resource');
  for (const resource of resources) {
    translation.report.attempt(() => {
      const route = routeOf(resource, context);
      const methods = resource
        .attribute('methods')
        ?.toUpperCase()
        .split(/[\s,]+/);
      const from = translation.from(resource, {
        http: route.path,
        methods: methods?.length === 1 ? methods[0] : methods,
      });
      const postfix = context ? `substring-after($request.url, ${literal(context)})` : '$request.url';
      const builtIn = {
        ...route.variables,
        SYNAPSE_REST_API: literal(name),
        REST_API_CONTEXT: literal(context),
        REST_URL_POSTFIX: postfix,
        REST_SUB_REQUEST_PATH: postfix,
      };
      const hasFixedSuffix = route.path.replace(/\/\*$/, '') !== context;
      const service: Service = { tag: resource, from, builtIn, hasFixedSuffix, ...sequencesOf(resource, translation) };
      const words = [
        name,
        version,
        ...(resources.length > 1
          ? [methods?.[0]?.toLowerCase(), ...(route.path.slice(context.length).match(/\w+/g) ?? [])]
          : []),
      ];
      translation.addProxy(words.filter(Boolean).join('-'), translateService(service, translation));
    });
  }
}

function routeOf(resource: Tag, context: string): { path: string; variables: Record<string, string> } {
  const written = resource.attribute('uri-template') ?? resource.attribute('url-mapping') ?? '/*';
  const [template = '', query = ''] = written
    .replace(
      /\{\?([^}]*)\}/,
      (_all, names: string) =>
        `?${names
          .split(',')
          .map((one) => `${one}={${one}}`)
          .join('&')}`,
    )
    .split('?');
  const variables: Record<string, string> = {};
  for (const [, parameter, name] of query.matchAll(/([\w.-]+)=\{([^}]+)\}/g))
    variables[`uri.var.${name}`] = `$query.${parameter}`;
  const path = template
    .replace(/^(?!\/)/, '/')
    .replace(/\{([\w.-]+)\}/g, (_all, name: string) => {
      const parameter = name.replace(/\W/g, '_');
      variables[`uri.var.${name}`] = `$path.${parameter}`;
      return `{${parameter}}`;
    })
    .replace(/(?<!\/)\*$/, '/*')
    .replace(/\/$/, '');
  if (!/^(\/(\{\w+\}|[^/{}*]+))*(\/\*)?$/.test(path)) {
    resource.refuse(`the pattern ${written} is not supported; use whole {name} segments, and /* at the end`);
  }
  return { path: context + path || '/', variables };
}

export function translateInbound(tag: Tag, translation: Translation): void {
  const { project, report } = translation;
  if (isStopped(tag, 'suspend', 'true', translation)) return;
  const name = tag.required('name');
  const protocol = tag.attribute('protocol') ?? 'custom';
  if (protocol.toLowerCase() !== 'jms')
    tag.refuse(`an inbound endpoint for ${protocol} is not supported; use JMS, a proxy or an API`);
  const parameters = parametersOf(tag.child('parameters'));
  const from = report.attempt(() => jmsSource(tag, parameters, undefined, translation)) ?? { queue: name, reply: {} };
  const find = (key: string | undefined) =>
    key && (key !== 'fault' || project.named('sequence', key))
      ? report.attempt(() => project.find('sequence', key, tag))
      : undefined;
  const sequences = { inSequence: find(tag.required('sequence')), faultSequence: find(tag.attribute('onError')) };
  translation.addProxy(
    name,
    translateService({ tag, from, ...sequences, builtIn: { 'inbound.endpoint.name': literal(name) } }, translation),
  );
}

/** The main sequence takes every HTTP request that no service does. The stock one only forwards, and is left out. */
export function translateMain(translation: Translation): void {
  const { project, report } = translation;
  const tag = project.named('sequence', 'main') ?? project.looseMain?.parent;
  if (!tag) return;
  const mediators = tag.name === 'sequence' ? tag.children : project.looseMain?.mediators;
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
  const service = { tag: tag.read(), from: { http: '/*' }, inSequence: tag, outSequence: tag, mediators };
  translation.addProxy('main', translateService(service, translation));
}
