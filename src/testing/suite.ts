// What a test file of any format is read into, and what the stage tells it.
import type { Location } from '../config/problems.js';
import type { Config } from '../config/schema/index.js';
import type { Target } from '../config/schema/targets.js';
import type { Fault } from '../proxy/fault.js';

/** A message as a test writes it. */
export interface Written {
  readonly body: Buffer;
  readonly contentType?: string;
  readonly headers: Readonly<Record<string, string | number | boolean>>;
  readonly status?: number;
}

/** A message that has left the bridge. */
export interface Observed {
  readonly body: Buffer;
  /** By their names in lower case, with `content-type`. */
  readonly headers: ReadonlyMap<string, string>;
  /** Its status, method, URL, correlation id and the like, as far as it has them. */
  readonly facts: Readonly<Record<string, string | number | boolean | undefined>>;
}

/** A request that a proxy has made of a target. */
export interface Call extends Observed {
  readonly kind: 'http' | 'queue' | 'topic' | 'exchange';
  /** The URL with its query, or the destination's name. */
  readonly name: string;
  /** Its definition in the configuration. A key set or a WSDL has none. */
  readonly target?: Target;
  /** The bridge makes it for its own sake: for a token, a key set or a WSDL. */
  readonly isIncidental?: boolean;
}

export interface Answer {
  readonly replies?: readonly Written[];
  readonly fault?: 'timeout' | 'unreachable' | 'lost';
  readonly delay?: number;
}

export interface Stub {
  /** It takes no more calls than this. */
  readonly times?: number;
  takes(call: Call): boolean;
  answer(call: Call, stage: Stage): Answer | Promise<Answer>;
}

export interface HttpRequest extends Written {
  readonly kind: 'http';
  readonly method: string;
  readonly path: string;
  /** For a proxy that has a port of its own. */
  readonly port?: number;
  /** The claims of a token that the proxy's `auth.jwt` is to accept. */
  readonly claims?: Readonly<Record<string, unknown>>;
  /** It is to have a signature that the proxy's `auth.hmac` accepts. */
  readonly isSigned?: boolean;
}

export interface BrokerRequest extends Written {
  readonly kind: 'queue' | 'topic';
  readonly name: string;
  readonly proxy?: string;
  readonly oneWay: boolean;
  readonly details: { correlationId?: string; priority?: number; type?: string; group?: string };
}

export type Request = HttpRequest | BrokerRequest | { readonly kind: 'schedule'; readonly proxy: string };

/** What a request led to, once every proxy has come to rest. */
export interface Result {
  readonly replies: readonly Observed[];
  /** `waiting` says that a message stays on its queue, since its target is down. */
  readonly outcome: 'done' | 'dead-letter' | 'waiting';
  readonly fault?: Fault;
  /** A fault after which the fault steps made the request succeed. */
  readonly handled?: Fault;
  readonly logs: readonly string[];
}

/** A fresh bridge for one test, with nothing behind it but stubs. */
export interface Stage {
  send(request: Request): Promise<Result>;
  /** Calls one of the bridge's own HTTP proxies, as a target may. */
  fetch(request: HttpRequest): Promise<Observed>;
  receivedBy(stub: Stub): readonly Call[];
}

export interface Failure {
  readonly location?: Location;
  readonly message: string;
  /** Given together, and shown as a diff. */
  readonly expected?: string;
  readonly actual?: string;
}

/** The test asks for something that the configuration does not have. */
export class TestMistake extends Error {}

export interface TestCase {
  readonly name: string;
  readonly location: Location;
  readonly timeout?: number;
  /** Rejects with a ConfigError. */
  prepare(): Promise<Prepared>;
}

export interface Prepared {
  readonly config: Config;
  readonly stubs: readonly Stub[];
  /** Real secrets in the configuration, which no report may show. */
  readonly secrets: readonly string[];
  /** What to write so that a call has a stub. */
  adviceFor(call: Call): string;
  play(stage: Stage): Promise<Failure[]>;
}

export interface SuiteOptions {
  /** Scripts that stand in for class mediators. */
  readonly class?: readonly string[];
  readonly failUnsupported?: boolean;
}

export interface Suite {
  /** The whole environment of its tests. Without it, they have that of the process. */
  readonly environment?: Readonly<Record<string, string>>;
  readonly cases: readonly TestCase[];
}
