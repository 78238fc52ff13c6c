// The handler of a proxy with steps: the request steps, the target, the response steps, and the fault steps on failure.
import { Fault } from '../../proxy/fault.js';
import type { Handler } from '../../proxy/handler.js';
import type { Message } from '../../proxy/message.js';
import type { Outcome } from '../../proxy/outcome.js';
import { Run, type Checkpoint, type Step } from './run.js';
import type { FaultHandler } from './fault-scope.js';
import { followFrom } from './follow.js';
import { recover } from './recover.js';

export interface Mediation {
  readonly request: Step;
  /** Follows request steps that end nothing. A mock service has none. */
  readonly target: Step | undefined;
  readonly response: Step | undefined;
  readonly fault: FaultHandler<Step> | undefined;
  /** A backend's error keeps its status unless a step has looked at it. */
  readonly guardsErrors: boolean;
}

type Replies = Pick<Outcome, 'replies' | 'expectedReplies'>;

const NO_REPLY: Replies = { replies: [], expectedReplies: 1 };
const only = (reply: Message): Replies => ({ replies: [reply], expectedReplies: 1 });

export function mediate(mediation: Mediation): Handler {
  return async (request, exchange) => {
    const { progress } = exchange.options;
    const checkpoint = progress?.owner === mediation ? (progress.checkpoint as Checkpoint | undefined) : undefined;
    const run = checkpoint ? Run.fromCheckpoint(checkpoint, exchange) : new Run(request, exchange, mediation.fault);
    run.guardsErrors = mediation.guardsErrors;
    if (checkpoint) exchange.recording?.addLine('note', 'this attempt goes on after the last call that succeeded');
    // Gathered replies must pass the response steps before the caller sees them.
    if (mediation.response) exchange.withholdReplies();
    let answer: Replies;
    try {
      answer = await repliesTo(run, mediation);
      // With nobody to tell, an error from a backend would be taken for success, and the message lost.
      if (exchange.oneWay && run.faults.pendingStatus) throw run.faults.pendingStatus;
    } catch (error) {
      const fault = Fault.from(error);
      if (progress) {
        progress.owner = mediation;
        // A step that refuses what a call brought would refuse it again, so then the calls are made anew.
        progress.checkpoint = fault.facts.isDeliberate ? undefined : run.checkpoint;
      }
      // An error page that a step cannot read is not the cause: its status says whether to try again.
      const cause = (exchange.oneWay && fault.kind === 'bad-reply' && run.faults.pendingStatus) || fault;
      answer = await replyToFault(run, cause.after(run.reached)).then(only, (standing) => failWith(run, standing));
    }
    return {
      replies: exchange.oneWay ? [] : answer.replies.map((reply) => run.withoutLogins(reply)),
      expectedReplies: answer.expectedReplies,
      delivery: run.reached,
      errorReply: run.errorReply,
      handledFault: run.handledFault,
    };
  };
}

/** Throws the fault that ends a run, with what all of its calls have shown, those of its fault steps included. */
function failWith({ reached, errorReply }: Run, error: unknown): never {
  const fault = Fault.from(error).after(reached);
  throw fault.facts.errorReply === errorReply ? fault : fault.with({ errorReply });
}

async function repliesTo(run: Run, { request, target, response, fault }: Mediation): Promise<Replies> {
  run.cursor.beyond = target ? 'call' : 'no call';
  const ending =
    (await (run.checkpoint ? followFrom(run, run.checkpoint.positions) : request(run))) ??
    (run.faults.isPassingErrorOn ? undefined : await target?.(run));
  run.cursor.beyond = 'no call';
  // Response steps are repeated with their target, so a checkpoint among them does not count.
  const { checkpoint } = run;
  if (ending === 'drop') return NO_REPLY;
  if (ending === 'respond') return only(run.turnAround());
  const answer = typeof ending === 'object' ? ending : only(run.turnAround());
  if (!response) return answer;
  const mediated: Message[] = [];
  for (const reply of answer.replies) {
    run.faults.handler = fault;
    if (typeof ending === 'object') run.continueAfterCall(reply);
    try {
      if ((await response(run)) !== 'drop') mediated.push(run.turnAround());
    } finally {
      run.checkpoint = checkpoint;
    }
  }
  return mediated.length === 0 ? NO_REPLY : { replies: mediated, expectedReplies: answer.expectedReplies };
}

/** A caller that waits gets a reply or the fault, never silence. A one-way message fails unless it is dropped. */
async function replyToFault(run: Run, fault: Fault): Promise<Message> {
  const { exchange } = run;
  const recovery = await recover(run, fault);
  if (recovery instanceof Fault) throw recovery;
  if (recovery !== (exchange.oneWay ? 'drop' : 'respond')) throw fault;
  run.handledFault = fault;
  return run.turnAround();
}
