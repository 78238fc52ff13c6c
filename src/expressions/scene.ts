// What a step's work may read, and the parsed forms of a payload that steps in a row share.
import { Fault, type DeliveryState } from '../proxy/fault.js';
import type { HttpDetails, Message } from '../proxy/message.js';
import { statusOf } from '../formats/soap.js';
import type { Value } from './values.js';
import type { ParsedJson } from '../formats/json.js';
import { outOfMemory } from '../formats/limits.js';
import type { Node } from '../formats/xml/nodes.js';
import { freeXml, parseXml } from '../formats/xml/parse.js';
import type { Cost } from '../formats/cost.js';

/** A fault as `$fault` gives it. */
export interface ShownFault {
  readonly kind: string;
  readonly message: string;
  readonly status: number;
  readonly delivery: DeliveryState;
  /** These two are set where a backend answered with an error. */
  readonly backendStatus: number | undefined;
  readonly body: Value;
}

/** A run as its steps' work sees it. It is plain data, so that it can be sent to a worker thread. */
export interface Snapshot {
  readonly requestId: string;
  /** Of the request as it arrived. */
  readonly http: HttpDetails | undefined;
  readonly message: Message;
  /** Set where the payload is JSON that is already parsed, and `message` has yet to be made of it. */
  readonly parsedPayload?: ParsedJson;
  readonly isReply: boolean;
  readonly variables: ReadonlyMap<string, Value>;
  readonly fault: ShownFault | undefined;
  readonly maxBody: number;
  /** The configuration has `xpath.root: envelope`, so XML and JSON are converted by WSO2's rules. */
  readonly followsWso2: boolean;
}

/** A reply always has a status. Any other message has one only if a step has set it. */
export const statusIn = ({ isReply, message }: Pick<Snapshot, 'isReply' | 'message'>): number | undefined =>
  isReply ? statusOf(message) : message.status;

/** What has been parsed of one payload, so that the steps in a row that read it parse it once. */
interface Readings {
  readonly contentType: string | undefined;
  readonly values: Map<unknown, unknown>;
  readonly documents: Node[];
}

const MOST_PAYLOADS = 64;
let readingsOf = new Map<Buffer, Readings>();

/** Frees every parsed payload of this thread. No work may be in progress, and none is between turns of the event loop. */
export function forgetReadings(): void {
  for (const { documents } of readingsOf.values()) documents.forEach(freeXml);
  // V8 links a cleared map's old table to its new one, so every tree would last until a full collection.
  readingsOf = new Map();
}

/** What was read of the same bytes under another content type does not hold. */
function makeRoomForReadings({ body, contentType }: Message): void {
  const known = readingsOf.get(body);
  if (known ? known.contentType !== contentType : readingsOf.size >= MOST_PAYLOADS) forgetReadings();
}

export const hasReadings = (): boolean => readingsOf.size > 0;

/**
 * The part of a step that only computes: it reads a scene and gives plain data, on whichever thread it is run. The
 * scene's XML nodes last only until it first awaits.
 */
export interface Work<Argument, Result> {
  (scene: Scene, argument: Argument): Result | Promise<Result>;
  /** Set by `onPayload`, for work that reads the payload other than through its step's expressions. */
  readonly cost?: Cost | ((argument: Argument) => Cost);
  /** In place of its step's, where they depend on the step's document. */
  readonly needsProcess?: boolean;
  readonly treePerByte?: number;
}

/** V8 throws a RangeError when a string or a buffer cannot be had. */
function throwAsFault(error: unknown): never {
  throw error instanceof RangeError ? outOfMemory() : error;
}

/** What one piece of work may read. */
export class Scene {
  #remembered: Map<unknown, unknown> | undefined;
  #documents: Node[] | undefined;

  private constructor(readonly run: Snapshot) {}

  /** Runs work on this thread. */
  static async run<Argument, Result>(work: Work<Argument, Result>, run: Snapshot, argument: Argument): Promise<Result> {
    return Scene.attempt(work, run, argument);
  }

  /** The same, but it gives a promise only if the work has to wait. Most work does not, and each promise costs time. */
  static attempt<Argument, Result>(
    work: Work<Argument, Result>,
    run: Snapshot,
    argument: Argument,
  ): Result | Promise<Result> {
    try {
      const result = Scene.#start(work, run, argument);
      return result instanceof Promise ? result.catch(throwAsFault) : result;
    } catch (error) {
      return throwAsFault(error);
    }
  }

  /** Runs work that cannot wait, from within other work. */
  static runSync<Result>(work: (scene: Scene) => Result, run: Snapshot): Result {
    return Scene.#start(work, run, undefined) as Result;
  }

  static #start<Argument, Result>(work: Work<Argument, Result>, run: Snapshot, argument: Argument) {
    if (run.parsedPayload === undefined) makeRoomForReadings(run.message);
    const scene = new Scene(run);
    try {
      return work(scene, argument);
    } finally {
      scene.#documents?.forEach(freeXml);
    }
  }

  /** What `parse` makes of the payload. A Fault that it throws is marked as being about the payload. */
  read<Reading>(parse: (scene: Scene) => Reading): Reading {
    const { values } = this.#readings();
    try {
      if (!values.has(parse)) values.set(parse, parse(this));
      return values.get(parse) as Reading;
    } catch (error) {
      throw error instanceof Fault ? error.with({ isUnreadable: true }) : error;
    }
  }

  /** For `read`: a tree that lasts as long as the payload's other readings. */
  parseForReading(utf8: Buffer): Node {
    const document = parseXml(utf8);
    this.#readings().documents.push(document);
    return document;
  }

  /** A tree of other text than the payload, which lasts until this work ends. */
  parse(xml: string): Node {
    return this.remember(xml, () => {
      const document = parseXml(Buffer.from(xml));
      (this.#documents ??= []).push(document);
      return document;
    });
  }

  /** Computes a value once in this work. */
  remember<Result>(key: unknown, compute: () => Result): Result {
    this.#remembered ??= new Map();
    if (!this.#remembered.has(key)) this.#remembered.set(key, compute());
    return this.#remembered.get(key) as Result;
  }

  #readings(): Readings {
    const { body, contentType } = this.run.message;
    if (!readingsOf.has(body)) readingsOf.set(body, { contentType, values: new Map(), documents: [] });
    return readingsOf.get(body) as Readings;
  }
}
