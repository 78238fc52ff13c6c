// Runs lists of steps side by side, each in a fork of one run.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Fault } from '../proxy/fault.js';
import type { Message } from '../proxy/message.js';
import type { Run, Step } from './run.js';

const YIELD_EVERY = 32;

export interface Branch {
  readonly steps: Step;
  /** Gives the fork its own message or variables, just before it starts. */
  prepare?(fork: Run): void;
}

export interface BranchOptions {
  /** How many run at once. */
  readonly concurrency: number;
  /** A branch that fails has its fault as its result, and the others go on. */
  readonly gatherFailures: boolean | undefined;
}

/** A branch's last message, its fault, or nothing if it ended with `drop`. */
export type BranchResult = Message | Fault | undefined;

/**
 * Resolves with what `keep` makes of each branch's result, in order. The first failure cancels the rest, and is thrown only once they
 * have ended, so that the run knows how far each of their calls came.
 */
export async function runBranches<Kept>(
  run: Run,
  branches: readonly Branch[],
  options: BranchOptions,
  keep: (result: BranchResult) => Kept,
): Promise<Kept[]> {
  const results: Kept[] = [];
  const open = new Set<Run>();
  const waiting = branches.entries();
  let failure: Fault | undefined;

  async function resultOf(branch: Branch): Promise<Message | undefined> {
    const fork = run.fork();
    open.add(fork);
    try {
      branch.prepare?.(fork);
      const ending = await branch.steps(fork);
      // Nobody else will see the status of its last call.
      if (fork.pendingStatusFault) throw fork.pendingStatusFault;
      return ending === 'drop' ? undefined : fork.message;
    } finally {
      open.delete(fork);
      run.join(fork);
    }
  }

  async function takeBranches(): Promise<void> {
    for (const [index, branch] of waiting) {
      if (failure) return;
      try {
        results[index] = keep(await resultOf(branch));
      } catch (error) {
        const fault = Fault.from(error);
        if (options.gatherFailures && (!run.exchange.aborted || run.exchange.aborted === 'deadline'))
          results[index] = keep(fault);
        else failure ??= fault;
        if (failure) for (const { exchange } of open) exchange.abort('sibling-failed');
      }
      // Branches that never wait would otherwise keep every other call from the main thread.
      if (index % YIELD_EVERY === YIELD_EVERY - 1) await nextTurn();
    }
  }

  await Promise.all(Array.from({ length: Math.min(options.concurrency, branches.length) }, takeBranches));
  if (failure) throw failure;
  run.hasNewResult = run.exchange.reached === 'sent';
  return results;
}

/** What a gathered failure shows of itself. */
export const factsOf = ({ kind, status, message, delivery, facts }: Fault) => ({
  kind,
  status: facts.backendStatus ?? status,
  message,
  delivery,
});
