// The log: its levels, its formats, and the lines that the events of a bridge write.
import { pino, type Level, type Logger } from 'pino';
import { boundedOutput } from './log-output.js';
import type { BridgeEvents } from './proxy/events.js';
import { reasonOf, type Fault } from './proxy/fault.js';

/** Readable lines on a terminal, and JSON anywhere else. */
export async function createLogger(level: Level | 'silent'): Promise<Logger> {
  const options = {
    level,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  if (!process.stdout.isTTY) {
    const onCaughtUp = (dropped: number) => log.error({ dropped }, 'lines were dropped while the log was not read');
    const log: Logger = pino(options, boundedOutput(onCaughtUp));
    return log;
  }
  const { default: pretty } = await import('pino-pretty');
  return pino(options, pretty({ ignore: 'pid,hostname', singleLine: true, sync: true }));
}

/** An outage fails every call alike, and a line for each would bury the rest and slow the bridge. */
const MOST_WARNINGS_A_SECOND = 200;

/** Writes what happens to calls. It logs no body and no header, where secrets may be. */
export function logEvents(events: BridgeEvents, log: Logger): void {
  let second = 0;
  let warnings = 0;
  const warn = (fields: object, message: string) => {
    const now = Math.floor(performance.now() / 1000);
    if (now !== second) warnings = 0;
    second = now;
    if (++warnings <= MOST_WARNINGS_A_SECOND) log.warn(fields, message);
    else if (warnings === MOST_WARNINGS_A_SECOND + 1)
      log.warn('further failures in this second are counted, but not logged');
  };
  events.on('ended', ({ proxy, requestId, milliseconds, outcome, fault, traceId, backend }) => {
    if (!fault && !log.isLevelEnabled('debug')) return;
    const call = { proxy, requestId, traceId, milliseconds: Math.round(milliseconds * 10) / 10 };
    if (!fault) log.debug(call, outcome);
    else if (fault.kind === 'internal') log.error({ ...call, ...faultFields(fault), err: fault.cause }, fault.message);
    else warn({ ...call, ...faultFields(fault, backend?.step), backendStatus: backend?.status }, fault.message);
  });
  events.on('retry', ({ fault, ...call }) =>
    log.debug({ ...call, ...faultFields(fault) }, `trying again: ${fault.message}`),
  );
  events.on('deadLetter', ({ proxy, requestId, queue, letterId, fault }) =>
    warn({ proxy, requestId, queue, letterId, ...faultFields(fault) }, `dead letter: ${fault.message}`),
  );
  events.on('tapped', ({ fault, ...copy }) => {
    if (fault) warn({ ...copy, ...faultFields(fault) }, `a tap's copy was lost: ${fault.message}`);
  });
  events.on('strayReply', ({ detail, ...stray }) =>
    warn(stray, `${stray.reason} reply ${stray.parkedOn ? 'parked' : 'dropped'}: ${detail}`),
  );
  // These are few, and matter most when there are too many failures to log.
  events.on('explained', ({ explanation, ...calls }) => log.warn(calls, `why no reply came: ${explanation}`));
  events.on('replayed', (call) => log.debug(call, 'answered from its idempotency key'));
  events.on('adopted', (call) => log.info(call, "stored the reply to another instance's call"));
}

function faultFields({ kind, delivery, cause, traceId, facts }: Fault, callingStep?: string): object {
  return {
    kind,
    delivery,
    traceId,
    step: facts.step ?? callingStep,
    cause: cause === undefined ? undefined : reasonOf(cause),
  };
}
