// Gets, keeps and renews the OAuth2 access token of an HTTP target.
import type { Logger } from 'pino';
import type { OAuth2 } from '../../../config/schema/security.js';
import { waitAtMost } from '../../../proxy/durations.js';
import { Exchange } from '../../../proxy/exchange.js';
import { Fault, reasonOf, type ErrorReply } from '../../../proxy/fault.js';
import type { Handler } from '../../../proxy/handler.js';
import { withHeaders, type Message } from '../../../proxy/message.js';
import type { Outcome } from '../../../proxy/outcome.js';
import { textOf } from '../../../formats/text.js';
import { basicAuthorization } from '../egress/proxy-choice.js';
import { Renewable, type Fetched } from '../renewable.js';
import type { RefreshToken, TokenVault } from './refresh-token.js';

const TOKEN_TIMEOUT = 10_000;
/** A token is renewed when a tenth of its life is left, or this much if that is less. */
const RENEWAL_MARGIN = 30_000;
/** A token with no `expires_in` is renewed after the first of these, and used up to the second if that fails. */
const UNDATED_RENEWED_AFTER = 300_000;
const UNDATED_USABLE_FOR = 3_600_000;
/** Once a backend has refused a new token too, its 401 is not about the token, and asks for no other for this long. */
const PAUSE_AFTER_SECOND_401 = 10_000;
/** Credentials that were refused are not sent again for this long, since repeating them can lock an account. */
const PAUSE_AFTER_REFUSAL = 2000;
/** How long a stop waits for a renewal, whose answer may hold the only refresh token that still works. */
const WAIT_AT_CLOSE = 5000;
/** The codes of RFC 6749. Nothing else in an answer is logged, because a server may repeat what it was sent. */
const ERROR_CODE = /^(invalid_(request|client|grant|scope)|unauthorized_client|unsupported_grant_type)$/;

/** An object, so that a token is told from the next even if the server gives the same text again. */
interface Token {
  readonly text: string;
}

/** What the token server has granted. */
interface Grant extends Fetched<Token> {
  readonly refreshToken?: string;
}

/** For the refresh-token grant: the token, and where instances share it, if they do. */
export interface Refreshing {
  readonly token: RefreshToken;
  readonly vault: TokenVault | undefined;
}

/** Calls the backend. Unless `isLast`, a 401 will be followed by another try, and must not reach the caller. */
type Send = (request: Message, isLast: boolean) => Promise<Outcome>;

/** The access token of one OAuth2 client. All calls share it, and share the one request that renews it. */
export class Tokens {
  readonly #token: Renewable<Token>;
  /** Until then, a 401 is passed on. */
  #keepsTokenUntil = 0;
  #refusal: { readonly fault: Fault; readonly until: number } | undefined;
  /** The latest use of the refresh token. */
  #refresh: Promise<Grant> | undefined;

  constructor(
    private readonly settings: OAuth2,
    private readonly server: { readonly handler: Handler; close(): Promise<void> },
    log: Logger,
    private readonly refreshing?: Refreshing,
  ) {
    this.#token = new Renewable(
      () => this.#fetch(),
      (error) =>
        log.warn(
          `an access token cannot be renewed, so the last one stays in use: ${reasonOf(Fault.from(error).cause)}`,
        ),
    );
  }

  /** Sends a request with the token, and once more with a new one if the backend answers 401. */
  async authorize(request: Message, exchange: Exchange, send: Send): Promise<Outcome> {
    const sendWith = ({ text }: Token, isLast: boolean) =>
      send({ ...request, headers: withHeaders(request.headers, { Authorization: `Bearer ${text}` }) }, isLast);
    const token = await this.#current(exchange);
    if (this.#keepsToken) return sendWith(token, true);

    const first = sendWith(token, false);
    const refusal = await refusalIn(first);
    if (!refusal) return first;
    if (!this.#keepsToken) this.#token.discard(token);
    try {
      const second = sendWith(await this.#current(exchange), true);
      if (await refusalIn(second)) this.#keepsTokenUntil = performance.now() + PAUSE_AFTER_SECOND_401;
      return await second;
    } catch (error) {
      const fault = Fault.from(error).after('sent');
      throw fault.facts.errorReply ? fault : fault.with({ errorReply: refusal.errorReply });
    }
  }

  /** The token itself, for a use other than HTTP. */
  async text(exchange: Exchange): Promise<string> {
    return (await this.#current(exchange)).text;
  }

  async close(): Promise<void> {
    if (this.#refresh)
      await waitAtMost(
        WAIT_AT_CLOSE,
        this.#refresh.catch(() => undefined),
      );
    await this.refreshing?.vault?.close();
    await this.server.close();
  }

  get #keepsToken(): boolean {
    return performance.now() < this.#keepsTokenUntil;
  }

  #current(exchange: Exchange): Token | Promise<Token> {
    const token = this.#token.current(exchange);
    return token instanceof Promise ? exchange.race(token, 'not-sent', 'access token') : token;
  }

  async #fetch(): Promise<Fetched<Token>> {
    if (this.#refusal && performance.now() < this.#refusal.until) throw this.#refusal.fault;
    if (!this.refreshing) return this.#ask();
    const { token, vault } = this.refreshing;
    this.#refresh = token.use(vault, (refreshToken) => this.#ask(refreshToken));
    return this.#refresh.catch((error: unknown) => {
      throw error instanceof Fault ? error : noToken(reasonOf(error));
    });
  }

  /** Asks in an exchange of its own, so that a caller who leaves does not cancel it for the others. */
  async #ask(refreshToken?: string): Promise<Grant> {
    const exchange = new Exchange('access-token', TOKEN_TIMEOUT);
    const { replies } = await this.server
      .handler(this.#request(refreshToken), exchange)
      .catch((error: Fault) => Promise.reject(serverFault(reasonOf(error.cause ?? error))))
      .finally(() => exchange.finish());
    const reply = replies[0] as Message;
    const { status = 0 } = reply;
    const { access_token: text, expires_in: seconds, refresh_token: next, error } = fieldsOf(reply);
    if (status >= 300) {
      const code = typeof error === 'string' && ERROR_CODE.test(error) ? ` ${error}` : '';
      const fault = serverFault(`it answered ${status}${code}${error === 'invalid_grant' ? this.#grantAdvice : ''}`);
      if (status < 500) this.#refusal = { fault, until: performance.now() + PAUSE_AFTER_REFUSAL };
      throw fault;
    }
    if (typeof text !== 'string' || !/^[\x20-\x7e]+$/.test(text)) throw serverFault('its answer has no access_token');
    const times = timesOf(exchange.startedAt, Number(seconds) * 1000);
    return { value: { text }, refreshToken: typeof next === 'string' ? next : undefined, ...times };
  }

  get #grantAdvice(): string {
    if (!this.refreshing) return '';
    const advice =
      ', so the refresh token has expired, was revoked or has been used already; configure a new refreshToken';
    return this.refreshing.vault ? advice : `${advice}, and "redis" to keep its replacements through a restart`;
  }

  #request(refreshToken: string | undefined): Message {
    const { clientId, clientSecret, credentialsIn, username, password, scope, parameters } = this.settings;
    const isInHeader = credentialsIn === 'header' && clientSecret !== undefined;
    const fields = Object.entries({
      grant_type: refreshToken ? 'refresh_token' : username ? 'password' : 'client_credentials',
      refresh_token: refreshToken,
      username,
      password,
      scope: scope?.join(' '),
      ...(!isInHeader && { client_id: clientId, client_secret: clientSecret }),
      ...parameters,
    }).filter((field): field is [string, string] => field[1] !== undefined);
    const login = isInHeader && basicAuthorization(encodeURIComponent(clientId), encodeURIComponent(clientSecret));
    return {
      body: Buffer.from(new URLSearchParams(fields).toString()),
      kind: 'text',
      contentType: 'application/x-www-form-urlencoded',
      headers: { Accept: 'application/json', ...(login && { Authorization: login }) },
    };
  }
}

/** `life` is what the server said, which may be nothing. */
function timesOf(askedAt: number, life: number): Omit<Fetched<Token>, 'value'> {
  const isDated = Number.isFinite(life) && life > 0;
  if (!isDated) return { renewAt: askedAt + UNDATED_RENEWED_AFTER, expiresAt: askedAt + UNDATED_USABLE_FOR };
  const expiresAt = askedAt + life;
  return { renewAt: expiresAt - Math.min(life / 10, RENEWAL_MARGIN), expiresAt };
}

/** Undefined unless the backend answered 401, which a one-way request reports as a fault. */
async function refusalIn(attempt: Promise<Outcome>): Promise<{ errorReply?: ErrorReply } | undefined> {
  try {
    const outcome = await attempt;
    return outcome.replies[0]?.status === 401 ? outcome : undefined;
  } catch (error) {
    const { facts } = Fault.from(error);
    return facts.backendStatus === 401 ? facts : undefined;
  }
}

/** The fault when there is no token. It counts as an outage, so a message waits and is not parked for a wrong secret. */
const noToken = (cause: string) =>
  new Fault('unreachable', 'not-sent', 'no access token could be had for the backend', cause);

const serverFault = (reason: string) => noToken(`the token server: ${reason}`);

function fieldsOf(reply: Message): Record<string, unknown> {
  try {
    return Object(JSON.parse(textOf(reply))) as Record<string, unknown>;
  } catch {
    return {};
  }
}
