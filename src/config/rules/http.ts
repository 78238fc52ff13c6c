// The rules for ports, routes and rate limits, and the placeholders, hosts and signatures of targets.
import { isLoopback } from '../loopback.js';
import { parameterNames, routeShape } from '../route-patterns.js';
import { destinationOf } from '../messaging/destinations.js';
import type { Finding, Path } from '../problems.js';
import type { Config } from '../schema/index.js';
import { suggestion } from '../suggest.js';
import { suppliedValues } from '../supplied-hosts.js';
import { membersOf, placeholdersOf, stepsOf, targetsOf, writtenTargetsOf } from '../targets.js';
import { isTemplate } from '../target-templates.js';
import { hostVariablesOf } from '../url-template.js';

export function* checkHttp(config: Config): Generator<Finding> {
  const { http, admin } = config;
  if (!isLoopback(admin.host) && !admin.token) {
    yield { path: ['admin', 'token'], message: 'is required when admin.host is not a loopback address' };
  }
  if (http.port !== 0 && http.port === admin.port && http.host === admin.host) {
    yield { path: ['admin', 'port'], message: 'is the same as http.port' };
  }
  if (http.trustedHeader && !http.trustedProxies) {
    yield { path: ['http', 'trustedHeader'], message: 'needs http.trustedProxies, which says whose header counts' };
  }
  yield* checkRoutes(config);
  yield* checkPlaceholders(config);
  yield* checkHosts(config);
  yield* checkRateLimits(config);
  yield* checkWebhookIds(config);
}

function* checkRoutes({ proxies, http, admin }: Config): Generator<Finding> {
  const byShape = new Map<string, { name: string; methods?: readonly string[] }[]>();
  for (const [name, { from, limits, partOf }] of Object.entries(proxies)) {
    if (!('http' in from)) continue;
    if (from.port === http.port || from.port === admin.port)
      yield { path: ['proxies', name, 'from', 'port'], message: 'must differ from http.port and admin.port' };
    const shape = `${from.port ?? ''} ${routeShape(from.http)}`;
    const earlier = byShape.get(shape) ?? [];
    const rival = earlier.find(({ methods }) =>
      methods ? from.methods?.some((m) => methods.includes(m)) : !from.methods,
    );
    const which = partOf ? `has ${String(from.methods)} ${from.http}, which ` : '';
    if (rival)
      yield { path: ['proxies', name, 'from', 'http'], message: `${which}is already served by "${rival.name}"` };
    byShape.set(shape, [...earlier, { name, methods: from.methods }]);
    if (limits.maxBody > limits.maxBuffered) {
      yield { path: ['proxies', name, 'limits', 'maxBody'], message: 'is more than limits.maxBuffered' };
    }
  }
}

function* checkRateLimits({ proxies }: Config): Generator<Finding> {
  for (const [name, { from }] of Object.entries(proxies)) {
    if (!('http' in from) || typeof from.rateLimit?.by !== 'object' || from.auth?.jwt) continue;
    const path = ['proxies', name, 'from', 'rateLimit', 'by'];
    yield { path, message: 'counts by a claim, which needs "auth.jwt"' };
  }
}

function* checkWebhookIds(config: Config): Generator<Finding> {
  for (const { path, target } of targetsOf(config)) {
    if (!('http' in target) || target.sign?.form !== 'standard') continue;
    for (const [name, value] of Object.entries(target.headers)) {
      if (name.toLowerCase() !== 'webhook-id' || isTemplate(value)) continue;
      const message = 'is the same for every request, so the receiver would drop all but the first; use a template';
      yield { path: [...path, 'headers', name], message };
    }
  }
}

function* checkPlaceholders(config: Config): Generator<Finding> {
  function* check(proxy: string, path: Path, names: readonly string[]) {
    const from = config.proxies[proxy]?.from;
    // A message from a broker may bring parameters of any name.
    if (names.length === 0 || !from || !('http' in from || 'schedule' in from)) return;
    const steps = stepsOf(config, proxy);
    if (steps.some(({ kind }) => kind.setsAnyVariable)) return;
    const variables = steps.flatMap(({ step, kind }) => kind.variables?.(step) ?? []);
    const known = [...('http' in from ? parameterNames(from.http) : []), ...variables];
    const why = 'http' in from ? 'the route lacks' : 'no step sets';
    for (const name of names) {
      if (!known.includes(name)) yield { path, message: `uses {${name}}, which ${why}${suggestion(name, known)}` };
    }
  }
  for (const { proxy, path, target } of targetsOf(config)) {
    yield* check(proxy, [...path, 'http' in target ? 'http' : destinationOf(target).type], placeholdersOf(target));
  }
  for (const { proxy, path, target } of writtenTargetsOf(config)) {
    if (!('choose' in target)) continue;
    yield* check(proxy, [...path, 'choose'], [target.choose]);
    if (new Set(membersOf(target).map(({ oneWay }) => oneWay)).size > 1) {
      yield { path: [...path, 'among'], message: 'must be all one-way, or none' };
    }
  }
}

function* checkHosts(config: Config): Generator<Finding> {
  for (const { proxy, path, target } of targetsOf(config)) {
    if (!('http' in target)) continue;
    const names = hostVariablesOf(target.http);
    if (target.allow && names.length === 0) {
      yield { path: [...path, 'allow'], message: 'has no use, because the host of the URL is fixed' };
    }
    for (const name of target.allow ? [] : names) {
      if (suppliedValues(config, proxy, name).length > 0) continue;
      yield {
        path: [...path, 'http'],
        message: `takes its host from {${name}}, which a request could choose; list the hosts under "allow", or set the variable only to fixed values`,
      };
    }
  }
}
