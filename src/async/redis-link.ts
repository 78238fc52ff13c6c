import { unescape } from 'node:querystring';
import type { Logger } from 'pino';
import type { RedisSettings } from '../config/schema/operations.js';
import { bareHost } from '../endpoints/bare-host.js';
import { tlsOptionsFor } from '../endpoints/tls-options.js';
import { backoffDelay, formatDuration, waitAtMost } from '../proxy/durations.js';
import { Fault, reasonOf } from '../proxy/fault.js';

const ANSWER_TIMEOUT = 3000;
const PING_EVERY = 5000;
const RECONNECT_BACKOFF = { delay: 100, maxDelay: 2000 };

type Client = Awaited<ReturnType<typeof clientFor>>;

interface Announcements {
  readonly channel: string;
  readonly onMessage: (message: string) => void;
  /** The connection came or went, so messages may have been missed. */
  readonly onGap: () => void;
}

async function clientFor({ url, tls, ...login }: RedisSettings) {
  const { createClient } = await import('@redis/client');
  const { protocol, hostname, port, pathname, username, password } = new URL(url);
  const host = bareHost({ hostname });
  const address = { host, port: Number(port || 6379), reconnectStrategy: false } as const;
  return createClient({
    // With RESP 3, one connection both subscribes and runs commands.
    RESP: 3,
    socket: protocol === 'rediss:' ? { ...tlsOptionsFor(host, tls), ...address, tls: true } : address,
    username: login.username ?? (unescape(username) || undefined),
    password: login.password ?? (unescape(password) || undefined),
    database: Number(pathname.slice(1)),
    disableOfflineQueue: true,
    maintNotifications: 'disabled',
  });
}

/** One connection to Redis, replaced when it breaks or falls silent. The client itself would wait for ever. */
export class RedisLink {
  /** With no credentials. */
  readonly url: string;
  problem: string | undefined = 'not connected yet';
  readonly firstAttempt: Promise<void>;
  #client: Client | undefined;
  #timer: NodeJS.Timeout | undefined;
  #failures = 0;
  #isClosed = false;

  constructor(
    private readonly settings: RedisSettings,
    private readonly log: Logger,
    private readonly announcements?: Announcements,
    /** A command that must succeed for the server to count as connected. It is repeated as the heartbeat. */
    private readonly probe = ['PING'],
  ) {
    const { protocol, host, pathname } = new URL(settings.url);
    this.url = `${protocol}//${host}${pathname}`;
    this.firstAttempt = this.#connect();
  }

  /** Rejects with a Fault, after which the command may or may not have run. */
  async command<Answer>(...words: string[]): Promise<Answer> {
    await this.firstAttempt;
    const client = this.#client;
    try {
      if (!client || this.problem) throw new Error(this.problem);
      return await this.#promptly(client, client.sendCommand<Answer>(words));
    } catch (error) {
      const cause = `Redis at ${this.url}: ${this.problem ?? reasonOf(error)}`;
      throw new Fault('overloaded', 'not-sent', 'the store of results is unavailable', cause);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    if (this.#client) this.#drop(this.#client, 'closed');
    await this.firstAttempt;
  }

  async #connect(): Promise<void> {
    const client = await clientFor(this.settings);
    if (this.#isClosed) return;
    this.#client = client.on('error', (error) => this.#drop(client, reasonOf(error)));
    try {
      await this.#promptly(client, client.connect());
      await this.#promptly(client, client.sendCommand(this.probe));
      const { announcements } = this;
      if (announcements) await this.#promptly(client, client.subscribe(announcements.channel, announcements.onMessage));
    } catch (error) {
      return this.#drop(client, reasonOf(error));
    }
    if (this.#client !== client) return;
    [this.problem, this.#failures] = [undefined, 0];
    this.log.info(`connected to Redis at ${this.url}`);
    const beat = () =>
      void this.#promptly(client, client.sendCommand(this.probe)).catch((error) => this.#drop(client, reasonOf(error)));
    this.#timer = setInterval(beat, PING_EVERY).unref();
    this.announcements?.onGap();
  }

  async #promptly<Answer>(client: Client, answer: Promise<Answer>): Promise<Answer> {
    if ((await waitAtMost(ANSWER_TIMEOUT, answer)) === 'done') return answer;
    const reason = `no answer within ${formatDuration(ANSWER_TIMEOUT)}`;
    this.#drop(client, reason);
    throw new Error(reason);
  }

  #drop(client: Client, reason: string): void {
    if (client !== this.#client) return;
    const isNews = reason !== this.problem;
    [this.#client, this.problem] = [undefined, reason];
    clearTimeout(this.#timer);
    if (client.isOpen) client.destroy();
    if (this.#isClosed) return;
    this.log[isNews ? 'warn' : 'debug'](`no connection to Redis at ${this.url}; will keep trying: ${reason}`);
    this.#timer = setTimeout(() => void this.#connect(), backoffDelay(RECONNECT_BACKOFF, ++this.#failures));
    this.announcements?.onGap();
  }
}
