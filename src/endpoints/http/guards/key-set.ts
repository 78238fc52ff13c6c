// Fetches and keeps the public keys of an issuer of tokens.
import { createRemoteJWKSet, customFetch, type JWTVerifyGetKey } from 'jose';
import type { Logger } from 'pino';
import type { Issuer } from '../../../config/schema/security.js';
import type { Eventually } from '../../../proxy/eventually.js';
import type { Exchange } from '../../../proxy/exchange.js';
import { Fault, reasonOf } from '../../../proxy/fault.js';
import type { FetchDocument } from '../egress/fetch.js';
import { Renewable, type Fetched } from '../renewable.js';

const MINUTE = 60_000;
/** A key that the issuer has withdrawn is accepted for at most this long, while the issuer can be reached. */
const RENEW_AFTER = 10 * MINUTE;
const USABLE_FOR = 24 * 60 * MINUTE;
/** Anyone can send a token with an unknown key, so such tokens cause at most one fetch in this time. */
const COOLDOWN = 30_000;

/** The keys as one fetch found them. */
export interface Keys {
  readonly find: JWTVerifyGetKey;
  readonly fetchedAt: number;
}

/** Its methods reject with a Fault for a 503, since keys that cannot be had say nothing about a token. */
export class KeySet {
  readonly #keys: Renewable<Keys>;

  constructor(
    private readonly issuer: Pick<Issuer, 'jwks' | 'tls'>,
    private readonly fetchDocument: FetchDocument,
    log: Logger,
  ) {
    const { origin, pathname } = new URL(issuer.jwks);
    this.#keys = new Renewable(
      () => this.#fetch(),
      (error) => {
        const reason = reasonOf(Fault.from(error).cause);
        log.warn(`the keys at ${origin}${pathname} cannot be fetched, so the last ones stay in use: ${reason}`);
      },
    );
  }

  current(exchange: Exchange): Eventually<Keys> {
    return this.#keys.current(exchange);
  }

  /** For a token that none of `tried` fits, as after a rotation. Undefined if those have only just been fetched. */
  async newerThan(tried: Keys): Promise<Keys | undefined> {
    return performance.now() - tried.fetchedAt < COOLDOWN ? undefined : this.#keys.renew();
  }

  async #fetch(): Promise<Fetched<Keys>> {
    const { jwks, tls } = this.issuer;
    // The library would drop its keys when they are old, so it is used for one fetch only.
    const find = createRemoteJWKSet(new URL(jwks), {
      [customFetch]: (url, init) => this.fetchDocument(url, { ...init, tls }),
      cacheMaxAge: Infinity,
      cooldownDuration: Infinity,
    });
    try {
      await find.reload();
    } catch (error) {
      // `fetch` says only that it failed, and has the reason in its cause.
      throw keysFault(error instanceof TypeError ? (error.cause ?? error) : error);
    }
    const now = performance.now();
    return { value: { find, fetchedAt: now }, renewAt: now + RENEW_AFTER, expiresAt: now + USABLE_FOR };
  }
}

export const keysFault = (cause: unknown): Fault =>
  new Fault('backend-busy', 'not-sent', "the issuer's keys cannot be fetched", cause);
