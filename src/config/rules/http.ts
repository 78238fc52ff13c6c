import { isLoopback } from '../loopback.js';
import { parameterNames, routeShape } from '../route-patterns.js';
import { destinationOf } from '../messaging/destinations.js';
import type { Finding } from '../problems.js';
import type { Config } from '../schema/index.js';
import { suggestion } from '../suggest.js';
import { placeholdersOf, stepsOf, targetsOf } from '../targets.js';

export function* checkHttp(config: Config): Generator<Finding> {
  const { http, admin } = config;
  if (!isLoopback(admin.host) && !admin.token) {
    yield { path: ['admin', 'token'], message: 'is required when admin.host is not a loopback address' };
  }
  if (http.port !== 0 && http.port === admin.port && http.host === admin.host) {
    yield { path: ['admin', 'port'], message: 'is the same as http.port' };
  }
  yield* checkRoutes(config);
  yield* checkPlaceholders(config);
}

function* checkRoutes({ proxies }: Config): Generator<Finding> {
  const byShape = new Map<string, { name: string; methods?: readonly string[] }[]>();
  for (const [name, { from, limits }] of Object.entries(proxies)) {
    if (!('http' in from)) continue;
    const earlier = byShape.get(routeShape(from.http)) ?? [];
    const rival = earlier.find(({ methods }) =>
      methods ? from.methods?.some((m) => methods.includes(m)) : !from.methods,
    );
    if (rival) yield { path: ['proxies', name, 'from', 'http'], message: `is already served by "${rival.name}"` };
    byShape.set(routeShape(from.http), [...earlier, { name, methods: from.methods }]);
    if (limits.maxBody > limits.maxBuffered) {
      yield { path: ['proxies', name, 'limits', 'maxBody'], message: 'is more than limits.maxBuffered' };
    }
  }
}

function* checkPlaceholders(config: Config): Generator<Finding> {
  for (const { proxy, path, target } of targetsOf(config)) {
    const from = config.proxies[proxy]?.from;
    if (!from || !('http' in from)) continue;
    const variables = stepsOf(config, proxy).flatMap(({ step, kind }) => kind.variables?.(step) ?? []);
    const known = [...parameterNames(from.http), ...variables];
    for (const name of placeholdersOf(target)) {
      if (known.includes(name)) continue;
      const key = 'http' in target ? 'http' : destinationOf(target).type;
      yield { path: [...path, key], message: `uses {${name}}, which the route lacks${suggestion(name, known)}` };
    }
  }
}
