// What `doctor` checks of HTTP servers and Redis.
import tls from 'node:tls';
import { RedisLink } from '../../async/redis-link.js';
import type { OutboundProxy } from '../../config/schema/egress.js';
import type { HttpTarget } from '../../config/schema/http-endpoints.js';
import type { RedisSettings } from '../../config/schema/operations.js';
import type { ClientTls } from '../../config/schema/security.js';
import { hostVariablesOf, splitUrl, withoutSecrets } from '../../config/url-template.js';
import { connectTo, isForwarded } from '../../endpoints/http/egress/connect.js';
import { proxyFor } from '../../endpoints/http/egress/proxy-choice.js';
import { Fault, reasonOf } from '../../proxy/fault.js';
import { silentLog } from '../chosen-broker.js';
import { connectionAdvice, ok, problem, unknown, warning, type Finding } from './finding.js';

const CONNECT_TIMEOUT = 5000;
const RENEW_WITHIN_DAYS = 14;

/** Checks a target's server and its token server. It asks for no token, since that may use up a refresh token. */
export async function checkBackend(
  { http, tls: settings, auth }: HttpTarget,
  proxy: OutboundProxy | undefined,
  section: string,
): Promise<Finding[]> {
  const backend =
    hostVariablesOf(http).length > 0
      ? unknown(`${withoutSecrets(http)} is not checked, since a variable chooses its host`)
      : await checkHttpServer(splitUrl(http).origin, settings, proxy, section);
  if (!auth || !('oauth2' in auth)) return [backend];
  return [backend, await checkHttpServer(auth.oauth2.tokenUrl, auth.oauth2.tls, proxy, `${section}.auth.oauth2`)];
}

/** Connects, and shakes hands where it is HTTPS. It sends no request, since any request might do something. */
export async function checkHttpServer(
  address: string,
  settings: ClientTls | undefined,
  proxy: OutboundProxy | undefined,
  section: string,
): Promise<Finding> {
  const url = new URL(address);
  let name = url.origin;
  try {
    const via = proxyFor(url, proxy);
    if (via) name += ` through ${via.url.origin}`;
    const socket = await connectTo(url, settings, via, CONNECT_TIMEOUT);
    const finding = isForwarded(url, via)
      ? ok(`${via.url.origin}, the proxy for ${url.origin}, takes connections`)
      : socket instanceof tls.TLSSocket
        ? certificateOf(socket, name, section)
        : ok(`${name} takes connections`);
    socket.destroy();
    return finding;
  } catch (error) {
    return problem(`cannot connect to ${name}: ${reasonOf(error)}`, connectionAdvice(reasonOf(error), section));
  }
}

function certificateOf(socket: tls.TLSSocket, origin: string, section: string): Finding {
  if (!socket.authorized) {
    const advice = `set ${section}.tls.ca, and remove verify: false`;
    return warning(`${origin} takes connections, but its certificate is not trusted`, advice);
  }
  const days = Math.floor((Date.parse(socket.getPeerCertificate().valid_to) - Date.now()) / 86_400_000);
  return days < RENEW_WITHIN_DAYS
    ? warning(`the certificate of ${origin} expires within ${RENEW_WITHIN_DAYS} days`, 'renew it')
    : ok(`${origin} takes connections, with a trusted certificate`);
}

export async function checkRedis(settings: RedisSettings): Promise<Finding[]> {
  const ignore = () => undefined;
  const link = new RedisLink(settings, silentLog, {
    channel: `${settings.prefix}changes`,
    onMessage: ignore,
    onGap: ignore,
  });
  try {
    await link.firstAttempt;
    if (link.problem) {
      return [problem(`cannot connect to ${link.url}: ${link.problem}`, connectionAdvice(link.problem, 'redis'))];
    }
    const script = "return redis.call('SET', KEYS[1], '', 'PX', 1)";
    const writing = await link.command('EVAL', script, '1', `${settings.prefix}doctor`).then(
      () => ok('can run scripts and write'),
      (error) =>
        problem(
          `cannot write: ${reasonOf(Fault.from(error).cause)}`,
          `use the primary, and a login that may run scripts on the keys under ${settings.prefix}`,
        ),
    );
    const memory = await link.command<string>('INFO', 'memory').catch(ignore);
    return [ok(`connected and logged in to ${link.url}`), writing, evictionOf(memory)];
  } finally {
    await link.close();
  }
}

function evictionOf(memory: string | undefined): Finding {
  const policy = /^maxmemory_policy:(\S+)/m.exec(memory ?? '')?.[1];
  if (policy === undefined) return unknown('it does not say whether it evicts keys');
  if (policy === 'noeviction' || /^maxmemory:0\s/m.test(memory ?? '')) return ok('it evicts no key');
  const text = `it evicts keys when it is full (${policy}), and a request whose key is evicted can run twice`;
  return warning(text, 'set maxmemory-policy to noeviction');
}
