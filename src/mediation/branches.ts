// Runs lists of steps side by side, each in a fork of one run.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Fault } from '../proxy/fault.js';
import type { Message } from '../proxy/message.js';
import type { Ending, Run, Step } from './run.js';

const YIELD_EVERY = 32;

export interface Branch {
  readonly steps: Step;
  /** Gives the fork its own message or variables, just before it starts. What it gives runs as it ends. */
  prepare?(fork: Run, index: number): (() => void) | void;
}

export interface BranchOptions {
  /** How many run at once. */
  readonly concurrency: number;
  /** A branch that fails has its fault as its result, and the others go on. */
  readonly gatherFailures?: boolean;
  /** The variables that a branch hands back as it ends. True is all of them, and the headers too. */
  readonly share?: boolean | readonly string[];
  /** Milliseconds after which the rest are cancelled, once all have started and one has a result. */
  readonly wait?: number;
}

/** A branch's last message, its fault, or nothing if it ended with `drop` or `respond`. */
export type BranchResult = Message | Fault | undefined;

export interface Outcome<Kept> {
  /** In the order of the branches, with a gap for each that was cancelled or failed. */
  readonly results: Kept[];
  /** The first fault that a branch's own fault steps let stand. */
  readonly standing: Fault | undefined;
  /** A branch has answered the caller, and the run now has its message. */
  readonly hasResponded: boolean;
}

/**
 * Resolves with what `keep` makes of each branch's result. The first failure of a branch with no fault steps cancels the
 * rest, and is thrown only once they have ended, so that the run knows how far each of their calls came.
 */
export async function runBranches<Kept>(
  run: Run,
  branches: readonly Branch[],
  { concurrency, gatherFailures, share, wait }: BranchOptions,
  keep: (result: BranchResult, fork: Run) => Kept | Promise<Kept>,
): Promise<Outcome<Kept>> {
  const results: Kept[] = [];
  const open = new Set<Run>();
  const waiting = branches.entries();
  let [failure, standing]: (Fault | undefined)[] = [];
  let responder: Run | undefined;
  let [started, hasResult, isCutOff] = [0, false, false];
  let timer: NodeJS.Timeout | undefined;

  function cancelOpen(): void {
    for (const { exchange } of open) exchange.abort('sibling-failed');
  }

  function watchClock(): void {
    // Nobody waits for a one-way message, and a cancelled branch would be lost with it.
    if (wait === undefined || run.isOneWay || !hasResult || started < branches.length) return;
    timer ??= setTimeout(() => {
      isCutOff = true;
      cancelOpen();
    }, wait);
  }

  async function endingOf(steps: Step, fork: Run): Promise<Ending | void> {
    try {
      const ending = await steps(fork);
      // Nobody else will see the status of its last call.
      if (fork.pendingStatusFault && (ending !== 'respond' || fork.isOneWay)) throw fork.pendingStatusFault;
      return ending;
    } catch (error) {
      const fault = Fault.from(error);
      if (!fork.faultSteps || fault.kind === 'cancelled') throw fault;
      const ending = await recovered(fork, fork.faultSteps, fault);
      if (!(ending instanceof Fault)) return ending;
      standing ??= ending;
      return 'drop';
    }
  }

  async function take(index: number, branch: Branch): Promise<void> {
    const fork = run.fork();
    fork.faultSteps = undefined;
    const handBack = sharing(run, fork, share);
    open.add(fork);
    started++;
    watchClock();
    let cleanUp;
    try {
      cleanUp = branch.prepare?.(fork, index);
      const ending = await endingOf(branch.steps, fork);
      // An answer that tells of a failure goes before one that would hide it.
      if (ending === 'respond' && (!responder || (fork.fault && !responder.fault))) responder = fork;
      const result = ending === 'drop' || ending === 'respond' ? undefined : fork.message;
      const kept = keep(result, fork);
      results[index] = kept instanceof Promise ? await kept : kept;
      hasResult ||= result !== undefined;
      watchClock();
    } catch (error) {
      if (isCutOff) return;
      if (!gatherFailures || (run.exchange.aborted && run.exchange.aborted !== 'deadline')) throw error;
      results[index] = await keep(Fault.from(error), fork);
    } finally {
      cleanUp?.();
      handBack?.();
      open.delete(fork);
      run.join(fork);
    }
  }

  async function takeBranches(): Promise<void> {
    for (const [index, branch] of waiting) {
      if (failure) return;
      try {
        await take(index, branch);
      } catch (error) {
        failure ??= Fault.from(error);
        cancelOpen();
      }
      // Branches that never wait would otherwise keep every other call from the main thread.
      if (index % YIELD_EVERY === YIELD_EVERY - 1) await nextTurn();
    }
  }

  await Promise.all(Array.from({ length: Math.min(concurrency, branches.length) }, takeBranches));
  clearTimeout(timer);
  if (failure) throw Fault.from(failure);
  const hasResponded = responder !== undefined && (!standing || (responder.fault !== undefined && !run.isOneWay));
  if (responder && hasResponded) {
    run.adopt(responder);
    if (responder.fault) run.exchange.handledFault = responder.fault;
  }
  run.hasNewResult = run.exchange.reached === 'sent' && !standing;
  return { results, standing: hasResponded ? undefined : standing, hasResponded };
}

/** Runs a branch's own fault steps. Gives how they ended, or the fault that stands. */
async function recovered(fork: Run, faultSteps: Step, fault: Fault): Promise<Ending | Fault> {
  fork.beginFault(fault);
  try {
    const ending = await faultSteps(fork);
    // An answer reaches nobody where the message is one-way.
    const isUnheard = fork.isOneWay && (ending === 'respond' || fork.pendingStatusFault);
    return !ending || isUnheard ? fault : ending;
  } catch (error) {
    return error instanceof Fault && error.facts.isDeliberate ? error : fault;
  }
}

/** Raises a fault that a branch's fault steps have seen, so that the run's do not see it again. */
export function raise(run: Run, standing: Fault): never {
  run.faultSteps &&= () => undefined;
  throw standing;
}

/** Gives the function that hands a fork's changes back. */
function sharing(run: Run, fork: Run, share: BranchOptions['share']): (() => void) | undefined {
  if (!share) return undefined;
  if (share === true) return () => run.adopt(fork, run.message);
  const before = share.map((name) => [name, fork.variables.get(name)] as const);
  return () => {
    for (const [name, value] of before)
      if (fork.variables.get(name) !== value) run.setVariable(name, fork.variables.get(name));
  };
}

/** What a gathered failure shows of itself. */
export const factsOf = ({ kind, status, message, delivery, facts }: Fault) => ({
  kind,
  status: facts.backendStatus ?? status,
  message,
  delivery,
});
