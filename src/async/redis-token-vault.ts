// Keeps an OAuth2 refresh token in Redis, encrypted, so that it outlasts a restart and all instances use the newest.
import { hkdfSync, randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { compactDecrypt, CompactEncrypt } from 'jose';
import type { Logger } from 'pino';
import type { Generation, Loan, TokenVault } from '../endpoints/http/outbound/refresh-token.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import type { RedisLink } from './redis-link.js';
import { emptyKey, EVEN_WHEN_FULL, script } from './redis-scripts.js';

const FORMAT = '1';
/** Longer than a token request may take. An instance that dies holds up the others for this long. */
const LOCKED_FOR = 15_000;
const LONGEST_WAIT_FOR_LOCK = LOCKED_FOR + 5000;
const TRY_LOCK_EVERY = 50;
const TRY_STORING_EVERY = 250;
/** A year from its last use. */
const KEPT_FOR = 365 * 86_400_000;

/** Takes the lock and gives the stored fields, or nothing if another instance has the lock. */
const BORROW = script(`
${EVEN_WHEN_FULL}
local record, lock = unpack(KEYS)
if not redis.call('SET', lock, ARGV[1], 'NX', 'PX', ${LOCKED_FOR}) then return false end
return redis.call('HMGET', record, 'format', 'generation', 'token')`);

/** Never replaces a token with an earlier one, since it may run long after its lock has ended. */
const GIVE_BACK = script(`
${EVEN_WHEN_FULL}
local record, lock = unpack(KEYS)
local holder, generation, token = unpack(ARGV)
if tonumber(generation) > tonumber(redis.call('HGET', record, 'generation') or 0) then
  redis.call('HSET', record, 'format', '${FORMAT}', 'generation', generation, 'token', token)
end
redis.call('PEXPIRE', record, '${KEPT_FOR}')
if redis.call('GET', lock) == holder then redis.call('DEL', lock) end`);

type Fields = [format: Buffer | null, generation: Buffer | null, token: Buffer | null];

interface VaultParts {
  readonly link: RedisLink;
  readonly prefix: string;
  readonly clientId: string;
  /** The refresh token in the configuration. The record's name and its key are made from it, so a new one starts anew. */
  readonly configured: string;
  readonly log: Logger;
}

export class RedisTokenVault implements TokenVault {
  readonly #encryptionKey: Buffer;
  readonly #record: string;
  readonly #redisKeys: readonly string[];
  readonly #closing = new AbortController();
  /** The tries to store a replaced token that Redis did not take at once. */
  #storing: Promise<unknown> | undefined;

  constructor(private readonly parts: VaultParts) {
    const { prefix, clientId, configured } = parts;
    const derive = (purpose: string, bytes: number) =>
      Buffer.from(hkdfSync('sha256', configured, clientId, purpose, bytes));
    const name = derive('replyway refresh token name', 16).toString('base64url');
    this.#encryptionKey = derive('replyway refresh token key', 32);
    this.#record = `${prefix}refresh:${name}`;
    this.#redisKeys = [this.#record, `${prefix}refreshing:${name}`, emptyKey(prefix)];
  }

  async borrow(): Promise<Loan> {
    const holder = randomUUID();
    try {
      const stored = await this.#open(await this.#lock(holder));
      return { stored, giveBack: (latest) => this.#giveBack(holder, latest) };
    } catch (error) {
      throw new Error(
        `the newest refresh token cannot be read: ${reasonOf(error instanceof Fault ? error.cause : error)}`,
      );
    }
  }

  /** A token that is not stored yet gets one more try. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#storing;
  }

  async #lock(holder: string): Promise<Fields> {
    const giveUpAt = performance.now() + LONGEST_WAIT_FOR_LOCK;
    while (performance.now() < giveUpAt) {
      const fields = await this.parts.link.run<Fields | null>(BORROW, this.#redisKeys, [holder]);
      if (fields) return fields;
      await pause(TRY_LOCK_EVERY, undefined, { signal: this.#closing.signal });
    }
    throw new Error('other instances keep using it');
  }

  async #open([format, generation, token]: Fields): Promise<Generation | undefined> {
    if (!token) return undefined;
    if (String(format) !== FORMAT) throw new Error('a later release of the bridge stored it');
    const { plaintext } = await compactDecrypt(token, this.#encryptionKey).catch(() => {
      throw new Error(`${this.#record} in Redis is damaged; configure a new refreshToken`);
    });
    return { token: Buffer.from(plaintext).toString(), number: Number(String(generation)) };
  }

  async #giveBack(holder: string, { token, number }: Generation): Promise<void> {
    const encryption = new CompactEncrypt(Buffer.from(token)).setProtectedHeader({ alg: 'dir', enc: 'A256GCM' });
    const values = [holder, String(number), await encryption.encrypt(this.#encryptionKey)];
    const tryToStore = () =>
      this.parts.link.run(GIVE_BACK, this.#redisKeys, values).then(
        () => true,
        () => false,
      );
    if (await tryToStore()) return;
    if (number > 0) this.parts.log.warn('the newest refresh token is not in Redis yet; will keep trying');
    this.#storing = this.#keepTrying(tryToStore, number > 0);
  }

  async #keepTrying(tryToStore: () => Promise<boolean>, wasReplaced: boolean): Promise<void> {
    const { signal } = this.#closing;
    do {
      await pause(TRY_STORING_EVERY, undefined, { signal }).catch(() => undefined);
      if (await tryToStore()) return;
    } while (!signal.aborted);
    if (wasReplaced) this.parts.log.error('the newest refresh token could not be stored in Redis, and may be lost');
  }
}
