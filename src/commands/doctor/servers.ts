import { once } from 'node:events';
import net from 'node:net';
import tls from 'node:tls';
import { RedisLink } from '../../async/redis-link.js';
import type { RedisSettings } from '../../config/schema/operations.js';
import type { ClientTls } from '../../config/schema/security.js';
import { tlsOptionsFor } from '../../endpoints/tls-options.js';
import { formatDuration, waitAtMost } from '../../proxy/durations.js';
import { Fault, reasonOf } from '../../proxy/fault.js';
import { silentLog } from '../chosen-broker.js';
import { connectionAdvice, ok, problem, unknown, warning, type Finding } from './finding.js';

const CONNECT_TIMEOUT = 5000;
const RENEW_WITHIN_DAYS = 14;

/** Connects, and shakes hands where it is HTTPS. It sends no request, since any request might do something. */
export async function checkHttpServer(url: string, settings: ClientTls | undefined, section: string): Promise<Finding> {
  const { protocol, hostname, port, origin } = new URL(url);
  const isSecure = protocol === 'https:';
  const address = { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (isSecure ? 443 : 80)) };
  const socket = isSecure ? tls.connect({ ...address, ...tlsOptionsFor(hostname, settings) }) : net.connect(address);
  try {
    const connecting = once(socket, isSecure ? 'secureConnect' : 'connect');
    if ((await waitAtMost(CONNECT_TIMEOUT, connecting)) === 'late') {
      throw new Error(`no answer within ${formatDuration(CONNECT_TIMEOUT)}`);
    }
    return socket instanceof tls.TLSSocket ? certificateOf(socket, origin, section) : ok(`${origin} takes connections`);
  } catch (error) {
    return problem(`cannot connect to ${origin}: ${reasonOf(error)}`, connectionAdvice(reasonOf(error), section));
  } finally {
    socket.destroy();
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
