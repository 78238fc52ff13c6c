import type { Logger } from 'pino';
import { Fault, reasonOf } from '../proxy/fault.js';
import type { Handler } from '../proxy/handler.js';
import type { Message } from '../proxy/message.js';
import { Run, type Checkpoint, type Step } from './run.js';

export interface Mediation {
  readonly request: Step;
  /** Follows request steps that end nothing. A mock service has none. */
  readonly target: Step | undefined;
  readonly response: Step | undefined;
  readonly fault: Step | undefined;
}

/** The handler of a proxy with steps. */
export function mediate(mediation: Mediation, log: Logger): Handler {
  return async (request, exchange) => {
    const { progress } = exchange.options;
    const checkpoint = progress?.owner === mediation ? (progress.checkpoint as Checkpoint | undefined) : undefined;
    const run = checkpoint?.run.copyFor(exchange) ?? new Run(request, exchange, mediation.fault);
    if (checkpoint) exchange.reached = 'sent';
    run.checkpoint = checkpoint;
    // Gathered replies must pass the response steps before the caller sees them.
    if (mediation.response) exchange.withholdReplies();
    let replies: readonly Message[];
    try {
      replies = await repliesTo(run, mediation);
      // With nobody to tell, an error from a backend would be taken for success, and the message lost.
      if (exchange.oneWay && run.pendingStatusFault) throw run.pendingStatusFault;
    } catch (error) {
      const fault = Fault.from(error);
      // A step that refuses what a call brought would refuse it again, so then the calls are made anew.
      if (progress)
        [progress.owner, progress.checkpoint] = [mediation, fault.facts.isDeliberate ? undefined : run.checkpoint];
      // An error page that a step cannot read is not the cause: its status says whether to try again.
      const cause = (exchange.oneWay && fault.kind === 'bad-reply' && run.pendingStatusFault) || fault;
      replies = await recover(run, cause.after(exchange.reached), log);
    }
    return exchange.oneWay ? [] : replies.map((reply) => run.withoutLogins(reply));
  };
}

async function repliesTo(run: Run, { request, target, response, fault }: Mediation): Promise<readonly Message[]> {
  run.isCallBeyond = () => target !== undefined;
  const ending =
    (await (run.checkpoint ? run.followAll(run.checkpoint.places) : request(run))) ??
    (run.isPassingErrorOn ? undefined : await target?.(run));
  run.isCallBeyond = () => false;
  // Response steps are repeated with their target.
  const { checkpoint } = run;
  if (ending === 'drop') return [];
  if (ending === 'respond') return [run.turnAround()];
  const replies = typeof ending === 'object' ? ending.replies : [run.turnAround()];
  if (!response) return replies;
  const mediated: Message[] = [];
  for (const reply of replies) {
    run.faultSteps = fault;
    if (typeof ending === 'object') run.resume(reply);
    const last = await Promise.resolve(response(run)).finally(() => (run.checkpoint = checkpoint));
    if (last !== 'drop') mediated.push(run.turnAround());
  }
  if (mediated.length === 0) run.exchange.expectedReplies = 1;
  return mediated;
}

/** A caller that waits gets a reply or the fault, never silence. A one-way message fails unless it is dropped. */
async function recover(run: Run, fault: Fault, log: Logger): Promise<readonly Message[]> {
  const { exchange, faultSteps } = run;
  if (!faultSteps || fault.kind === 'cancelled') throw fault;
  run.beginFault(fault);
  let ending;
  try {
    ending = await faultSteps(run);
    if (exchange.oneWay && run.pendingStatusFault) throw run.pendingStatusFault;
  } catch (error) {
    if (error instanceof Fault && error.facts.isDeliberate) throw error.after(fault.delivery);
    // What the steps could not read or reach says less than what went wrong first.
    if (error !== fault)
      log.warn({ requestId: exchange.id }, `the fault steps failed too: ${exchange.secrets.hide(reasonOf(error))}`);
    throw fault;
  }
  if (ending !== (exchange.oneWay ? 'drop' : 'respond')) throw fault;
  exchange.expectedReplies = 1;
  exchange.handledFault = fault;
  return [run.turnAround()];
}
