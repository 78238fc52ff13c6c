// A proxy with `from.openapi` stands for several: one for each operation, and one that serves the document.
import { dirname, resolve } from 'node:path';
import { withoutFragment } from '../../mediation/engines/json-schema/references.js';
import { reasonOf } from '../../proxy/fault.js';
import { ConfigError, type ConfigSource, type Finding, type Path, type Problem } from '../problems.js';
import { valueAt } from '../schema-findings.js';
import type { OpenApiSource } from '../schema/http-endpoints.js';
import type { Facade, ProxyDefinition, WrittenProxy } from '../schema/proxies.js';
import { suggestion } from '../suggest.js';
import { readApi, type Api } from './api.js';
import type { Operation } from './operations.js';
import { loginsFor } from './security.js';
import { withOtherLogin } from './variants.js';

type Written = WrittenProxy & { readonly from: OpenApiSource };
type Own = NonNullable<WrittenProxy['operations']>[string];

export interface Expansion {
  readonly proxies: Record<string, ProxyDefinition>;
  readonly files: string[];
  readonly findings: Finding[];
  readonly problems: Problem[];
  /** Where a part of one of `proxies` is written. */
  writtenPath(this: void, path: Path): Path;
}

/** Gives the proxies with each facade replaced by its parts. One whose document is unsound is left out. */
export async function expandFacades(written: Record<string, WrittenProxy>, source: ConfigSource): Promise<Expansion> {
  const checksCertificates = valueAt(source.data, ['http', 'tls', 'ca']) !== undefined;
  const origins = new Map<unknown, (rest: Path) => Path>();
  const expansion: Expansion = {
    proxies: {},
    files: [],
    findings: [],
    problems: [],
    writtenPath: (path) => (path[0] === 'proxies' && origins.get(path[1])?.(path.slice(2))) || path,
  };
  for (const [name, proxy] of Object.entries(written)) {
    if (!('openapi' in proxy.from)) {
      expansion.proxies[name] = proxy as ProxyDefinition;
      continue;
    }
    try {
      const api = await readApi(proxy.from, source.directory, dirname(source.files[0] ?? '.'));
      expansion.files.push(...api.bundle.files.names.map((file) => resolve(source.directory, file)));
      for (const part of partsOf(name, proxy as Written, api, checksCertificates, expansion)) {
        if (origins.has(part.name) || (part.name !== name && Object.hasOwn(written, part.name))) {
          const message = `would give the name "${part.name}" to two proxies; rename a proxy or an operation`;
          expansion.findings.push({ path: ['proxies', name, 'from', 'openapi'], message });
          continue;
        }
        expansion.proxies[part.name] = part.definition;
        origins.set(part.name, (rest) => ['proxies', name, ...part.writtenPath(rest)]);
      }
    } catch (error) {
      if (error instanceof ConfigError) expansion.problems.push(...error.problems);
      else
        expansion.findings.push({
          path: ['proxies', name, 'from', 'openapi'],
          message: `cannot be used: ${reasonOf(error)}`,
        });
    }
  }
  return expansion;
}

interface Part {
  readonly name: string;
  readonly definition: ProxyDefinition;
  /** From a path within the definition, to one within the facade as it is written. */
  writtenPath(rest: Path): Path;
}

const signatureOf = ({ method, path }: Operation) => `${method} ${path}`;
/** The keys under `operations` that stand for an operation. */
const keysFor = (operation: Operation) => [operation.id ?? [], signatureOf(operation)].flat();
const nameOf = ({ id, method, path }: Operation) =>
  (id ?? `${method.toLowerCase()}${path.replace(/[{}]/g, '')}`).replace(/[\s/\p{Cc}]+/gu, '_');

/** A route gives `*`, and a `:` that starts a segment, meanings that OpenAPI does not. */
const asRoute = (path: string) => path.replaceAll('*', '%2A').replaceAll('/:', '/%3A');

function* partsOf(
  name: string,
  written: Written,
  api: Api,
  checksCertificates: boolean,
  { findings }: Expansion,
): Generator<Part> {
  const { from, operations = {}, ...shared } = written;
  const { auth, rateLimit, cors, publishAt } = from;
  const facade: Facade = { name, contract: api.contract, published: api.published };
  const route = (path: string, method: string) => ({
    http: asRoute(path),
    methods: [method],
    axis2Ports: false,
    auth,
    rateLimit,
    cors,
  });
  const report = (path: Path, message: string) => findings.push({ path: ['proxies', name, ...path], message });

  const checks = { auth, loginCheckedElsewhere: from.loginCheckedElsewhere, checksCertificates };
  const guarded = api.routes.map(([operation]) => ({ operation, ...loginsFor(operation.security, checks) }));
  const [unchecked, ...alsoUnchecked] = guarded.filter(({ problem }) => problem !== undefined);
  if (unchecked) {
    const others = alsoUnchecked.length > 0 ? ` and ${alsoUnchecked.length} more` : '';
    const which = signatureOf(unchecked.operation) + others;
    const cure = 'or set "loginCheckedElsewhere: true" if a backend or a gateway checks it';
    report(
      ['from'],
      `cannot check who calls ${which}, for which ${from.openapi} demands ${unchecked.problem}; mend that, ${cure}`,
    );
  }

  const known = api.routes.flat().flatMap(keysFor);
  for (const key of Object.keys(operations).filter((one) => !known.includes(one)))
    report(['operations', key], `is not an operation of ${from.openapi}${suggestion(key, known)}`);
  for (const variants of api.routes) {
    const [first, ...others] = variants;
    const shares = `shares its method and path with ${signatureOf(first)}`;
    for (const key of others.flatMap(keysFor).filter((one) => Object.hasOwn(operations, one)))
      report(['operations', key], `${shares}, whose settings it takes; write them there`);
    const odd = withOtherLogin(variants);
    if (odd) report(['from', 'openapi'], `has ${signatureOf(odd)}, which ${shares} but demands another login`);
  }

  for (const [index, { operation, logins }] of guarded.entries()) {
    const { id, base, path, method, node } = operation;
    const [key, second] = keysFor(operation).filter((one) => Object.hasOwn(operations, one));
    if (second) report(['operations', second], `is the same operation as "${key}"`);
    const own: Own = (key && operations[key]) || {};
    const steps = {
      request: [...(shared.request ?? []), ...(own.request ?? [])],
      response: [...(own.response ?? []), ...(shared.response ?? [])],
      fault: [...(own.fault ?? []), ...(shared.fault ?? [])],
    };
    if (!(own.to ?? shared.to) && !own.request?.length && !own.response?.length) {
      const { file, line } = api.bundle.locate(node);
      const which = `${id ? `${id}, ` : ''}${signatureOf(operation)} (${file}:${line})`;
      report(['operations'], `has no target for ${which}; give it "to" or steps, or give the proxy a "to"`);
      continue;
    }
    const baseSegments = own.to || !shared.to ? undefined : base.split('/').filter(Boolean).length;
    yield {
      name: `${name}.${nameOf(operation)}`,
      definition: {
        ...shared,
        ...own,
        ...steps,
        from: route(base + withoutFragment(path), method),
        partOf: { facade, operation: index, baseSegments, logins },
      },
      writtenPath: (rest) => pathWithin(written, key, own, rest),
    };
  }
  if (publishAt === 'none') return;
  const none = { to: undefined, request: undefined, response: undefined, fault: undefined };
  yield {
    name,
    definition: { ...shared, ...none, from: route(api.base + publishAt, 'GET'), partOf: { facade } },
    writtenPath: (rest) => (rest[0] === 'from' && rest[1] === 'http' ? ['from', 'publishAt'] : rest),
  };
}

/** An operation's request steps follow the facade's, and its others come first. */
function pathWithin(written: Written, key: string | undefined, own: Own, rest: Path): Path {
  const [first, index, ...deeper] = rest;
  if (first === 'from') return index === 'http' ? ['from', 'openapi'] : rest;
  if (key === undefined || !(String(first) in own)) return rest;
  if (typeof index !== 'number') return ['operations', key, ...rest];
  const phase = first as 'request' | 'response' | 'fault';
  const leading = (phase === 'request' ? written : own)[phase]?.length ?? 0;
  const within = [phase, index < leading ? index : index - leading, ...deeper];
  return index < leading === (phase === 'request') ? within : ['operations', key, ...within];
}
