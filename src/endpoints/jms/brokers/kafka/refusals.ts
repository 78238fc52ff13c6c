// Kafka's error codes, and the faults that they become.
import { protocolErrors, protocolErrorsCodesById } from '@platformatic/kafka';
import { Fault, reasonOf } from '../../../../proxy/fault.js';

/** An error code that Kafka answered with. */
export class Refusal extends Error {
  /** Kafka's name for it, such as `NOT_COORDINATOR`. */
  readonly id: string;
  /** Whether the same request may succeed later. */
  readonly isTransient: boolean;

  constructor(code: number, detail?: string | null) {
    const id = protocolErrorsCodesById[code] ?? `error ${code}`;
    const known = protocolErrors[id];
    super(`${id}: ${detail ?? known?.message ?? 'no reason was given'}`);
    this.id = id;
    this.isTransient = known?.canRetry ?? false;
  }
}

/** Throws a Refusal if this part of a response has an error code. */
export function assertAccepted({ errorCode, errorMessage }: { errorCode: number; errorMessage?: string | null }): void {
  if (errorCode !== 0) throw new Refusal(errorCode, errorMessage);
}

export const isRefusal = (error: unknown, ...ids: string[]): boolean =>
  error instanceof Refusal && ids.includes(error.id);

/** Whether trying again may help. A Fault is a verdict, and any other error is a broken link. */
export const isTransient = (error: unknown): boolean =>
  error instanceof Refusal ? error.isTransient : !(error instanceof Fault);

export const lostConnection = (): Fault => new Fault('broker-down', 'not-sent', 'the connection to Kafka was lost');

export const missingTopic = (topic: string): Fault =>
  new Fault('unroutable', 'not-sent', `Kafka has no topic ${topic}`);

export const isMissingTopic = (error: unknown): boolean => error instanceof Fault && error.kind === 'unroutable';

/** The fault for an error with `subject`, such as "topic orders". Only operators see a broken link's address. */
export function faultOf(error: unknown, subject: string): Fault {
  if (error instanceof Fault) return error;
  if (!(error instanceof Refusal)) {
    return new Fault('broker-down', 'not-sent', `the Kafka node for ${subject} cannot be reached`, reasonOf(error));
  }
  return error.isTransient
    ? new Fault('broker-down', 'not-sent', `Kafka cannot serve ${subject} now: ${error.message}`)
    : new Fault('refused', 'not-sent', `Kafka refused the use of ${subject}: ${error.message}`);
}
