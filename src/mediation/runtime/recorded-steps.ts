// Runs steps and lists of steps so that a trace shows them. It knows no step by name: one that holds lists shows those that it runs.
import type { ShownFault } from '../../expressions/scene.js';
import { Fault } from '../../proxy/fault.js';
import { MOST_REPEATS, type Recording } from '../../proxy/recording/recording.js';
import { recordChanges } from './recorded-changes.js';
import type { Run, RunState, Step } from './run.js';

/** A traced loop sends each item that needs a worker there by itself, which for more than these could use up the call's time. */
const MOST_JOBS = 50;

/** What is known of a loop that only computes. */
export interface ComputingLoop {
  /** The whole loop as it runs with no trace, in one job. */
  readonly whole: Step;
  needsWorkerFor(run: Run, itemBytes: number): boolean;
}

/** What is known of a step while it is recorded. */
interface RunningStep {
  /** What its branches start from. */
  readonly start: RunState;
  /** The fault that its run was dealing with already. */
  readonly fault: ShownFault | undefined;
  /** How often each of its lists has run. */
  readonly runs: Map<Step, number>;
  /** The runs beyond those that are shown, and how many of them have failed. */
  omitted: number;
  failures: number;
  readonly loop: ComputingLoop | undefined;
}

const runningSteps = new WeakMap<Recording, RunningStep>();
/** Each run as its trace last showed it, so that a step does not repeat the changes of the steps inside it. */
const shownStates = new WeakMap<Run, RunState>();

/** The step, in a section of its own if its call is traced. */
export function recordedStep(step: Step, name: string, place: string, loop?: ComputingLoop): Step {
  function record(run: Run, outer: Recording): ReturnType<Step> {
    const recording = outer.open('step', name, place);
    if (!recording) return within(undefined, run, step, () => undefined);
    const running: RunningStep = {
      start: run.state,
      fault: run.faults.shown,
      runs: new Map(),
      omitted: 0,
      failures: 0,
      loop,
    };
    runningSteps.set(recording, running);
    if (!shownStates.has(run)) shownStates.set(run, running.start);
    return within(recording, run, step, (fault) => {
      runningSteps.delete(recording);
      const unshown = running.omitted - Math.min(running.failures, MOST_REPEATS);
      if (unshown > 0) recording.addLine('note', `${unshown} more ran, and are not shown`);
      showChanges(recording, run);
      recording.close(fault);
    });
  }
  return (run) => (run.exchange.recording ? record(run, run.exchange.recording) : step(run));
}

/** The list, in a section of its own if its call is traced. `nameOf` is told how often its step has run it before. */
export function recordedList(list: Step, nameOf: (index: number) => string): Step {
  function record(run: Run, outer: Recording): ReturnType<Step> {
    const holder = runningSteps.get(outer);
    const index = holder?.runs.get(list) ?? 0;
    holder?.runs.set(list, index + 1);
    const start = run.state;
    const fault = run.faults.shown;
    const open = () => {
      const recording = outer.open('list', nameOf(index));
      if (fault && fault !== holder?.fault)
        recording?.addLine('note', `these deal with ${fault.kind}: ${fault.message}`);
      if (recording) recordChanges(recording, shownStates.get(run) ?? holder?.start ?? start, start);
      shownStates.set(run, start);
      return recording;
    };
    if (!holder || index < MOST_REPEATS) {
      const recording = open();
      return within(recording, run, list, (thrown) => recording?.close(thrown));
    }
    // The later items of a loop run at full speed. One that fails is still shown, with what it started from.
    holder.omitted++;
    return within(undefined, run, list, (thrown) => {
      const failure = thrown ?? run.faults.pendingStatus;
      if (failure && ++holder.failures <= MOST_REPEATS) open()?.closeUntraced(failure);
    });
  }
  return (run) => (run.exchange.recording ? record(run, run.exchange.recording) : list(run));
}

/** Gives what to run in place of the loop that is running, if that is traced and its items are too slow one by one. */
export function untracedLoopFor(run: Run, items: readonly string[]): Step | undefined {
  const { recording } = run.exchange;
  const loop = recording && runningSteps.get(recording)?.loop;
  if (!loop || items.length <= MOST_JOBS) return undefined;
  const longest = items.reduce((most, { length }) => Math.max(most, length), 0);
  if (!loop.needsWorkerFor(run, longest)) return undefined;
  const reason = `tracing more than ${MOST_JOBS} of them would slow the call`;
  recording.addLine('note', `its ${items.length} items are not shown, since ${reason}`);
  return (run) => within(undefined, run, loop.whole, () => undefined);
}

function showChanges(recording: Recording, run: Run): void {
  const { state } = run;
  recordChanges(recording, shownStates.get(run) ?? state, state);
  shownStates.set(run, state);
}

/** Runs `step` while its exchange writes to `recording`. Like the step, it gives a promise only if it has to wait. */
function within(
  recording: Recording | undefined,
  run: Run,
  step: Step,
  onEnd: (fault?: Fault) => void,
): ReturnType<Step> {
  const { exchange } = run;
  const outer = exchange.recording;
  const end = (fault?: Fault) => {
    exchange.recording = outer;
    onEnd(fault);
  };
  const succeed = <Ending>(ending: Ending) => {
    end();
    return ending;
  };
  const fail = (error: unknown): never => {
    end(Fault.from(error));
    throw error;
  };
  exchange.recording = recording;
  let result: ReturnType<Step>;
  try {
    result = step(run);
  } catch (error) {
    return fail(error);
  }
  return result instanceof Promise ? result.then(succeed, fail) : succeed(result);
}
