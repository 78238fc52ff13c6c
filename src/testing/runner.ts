// Runs the tests of one file, each on a stage of its own.
import { ConfigError, type Location } from '../config/problems.js';
import { WorkerHandle } from '../mediation/workers/worker-handle.js';
import { formatDuration, waitAtMost } from '../proxy/durations.js';
import { reasonOf } from '../proxy/fault.js';
import { HIDDEN, hideKnownSecrets, SHORTEST_SECRET, spellingsOf } from '../proxy/secrets.js';
import { FENCE_OPTION } from './fence.js';
import { loggedLines } from './logged-lines.js';
import { BridgeStage, type Tracing } from './stage/index.js';
import { TestMistake, type Call, type Failure, type Prepared, type Suite, type TestCase } from './suite.js';

export interface Verdict {
  readonly name: string;
  readonly location?: Location;
  /** `error` says that the test could not be run. */
  readonly status: 'passed' | 'failed' | 'error';
  readonly failures: readonly Failure[];
  /** For a test that failed, the lines of its `log` steps, and the bridge's warnings and errors. */
  readonly log: readonly string[];
  /** Set where traces were asked for. */
  readonly tracing?: Tracing;
  readonly milliseconds: number;
}

const DEFAULT_TIMEOUT = 30_000;

/** What Node and the system need. Any other variable could make a test pass on one machine alone. */
const KEPT_VARIABLES = /^(PATH|HOME|TZ|LANG|LC_\w+|TMPDIR|TEMP|TMP|SystemRoot|NODE_\w+)$/i;

export async function* runSuite({ cases, environment }: Suite, isTraced: boolean): AsyncGenerator<Verdict> {
  const original = { ...process.env };
  const kept = Object.entries(original).filter(([name]) => !environment || KEPT_VARIABLES.test(name));
  const NODE_OPTIONS = `${original.NODE_OPTIONS ?? ''} ${FENCE_OPTION}`;
  setEnvironment({ ...Object.fromEntries(kept), ...environment, NODE_OPTIONS });
  try {
    for (const one of cases) {
      const startedAt = performance.now();
      const verdict = await runCase(one, isTraced).catch(unrunnable);
      yield { name: one.name, location: one.location, ...verdict, milliseconds: performance.now() - startedAt };
    }
  } finally {
    setEnvironment(original);
  }
}

/** A worker has the environment that it was started in. */
function setEnvironment(variables: NodeJS.ProcessEnv): void {
  WorkerHandle.endIdle();
  for (const name in process.env) if (!(name in variables)) Reflect.deleteProperty(process.env, name);
  Object.assign(process.env, variables);
}

type Findings = Pick<Verdict, 'status' | 'failures' | 'log' | 'tracing'>;

export function unrunnable(error: unknown): Findings {
  return {
    status: 'error',
    failures: error instanceof ConfigError ? error.problems : [{ message: reasonOf(error) }],
    log: [],
  };
}

async function runCase(test: TestCase, isTraced: boolean): Promise<Findings> {
  const { location, timeout = DEFAULT_TIMEOUT } = test;
  const prepared = await test.prepare();
  const stage = await BridgeStage.open(prepared.config, prepared.stubs);
  const tracingSoFar = isTraced ? stage.startTracing() : undefined;
  try {
    const playing = prepared.play(stage).catch((error: unknown): Failure[] => {
      if (error instanceof TestMistake) throw new ConfigError([{ location, message: error.message }]);
      if (error instanceof ConfigError) throw error;
      return [{ location, message: `the request got no whole reply: ${reasonOf(error)}` }];
    });
    const isLate = (await waitAtMost(timeout, playing)) === 'late';
    const found = isLate
      ? [{ location, message: `the proxies were still at work after ${formatDuration(timeout)}` }]
      : await playing;
    const missed = [...new Set(stage.stubs.missed.map((call) => describeMiss(call, prepared)))];
    // Whatever else went wrong follows from a missing stub.
    const failures: Failure[] = missed.length > 0 ? missed.map((message) => ({ location, message })) : found;
    const log = failures.length > 0 ? loggedLines(stage.log, missed.length === 0) : [];
    const hide = (text: string) => withoutSecrets(text, prepared.secrets);
    return {
      status: failures.length > 0 ? 'failed' : 'passed',
      failures: failures.map(({ location, message, expected, actual }) => ({
        location,
        message: hide(message),
        ...(expected !== undefined && { expected: hide(expected), actual: hide(actual ?? '') }),
      })),
      log: log.map(hide),
      tracing: tracingSoFar?.(),
    };
  } finally {
    await stage.close();
  }
}

function describeMiss(call: Call, prepared: Prepared): string {
  const what =
    call.kind === 'http' ? `${call.facts.method} ${call.name}` : `the message to the ${call.kind} ${call.name}`;
  return `no stub takes ${what}; ${prepared.adviceFor(call)}`;
}

function withoutSecrets(text: string, secrets: readonly string[]): string {
  const known = secrets.filter(({ length }) => length >= SHORTEST_SECRET);
  const holdsOne = (login: string) => known.some((secret) => Buffer.from(login, 'base64').includes(secret));
  const withoutLogins = text.replace(/(?<=Basic )[\w+/=]+/g, (login) => (holdsOne(login) ? HIDDEN : login));
  return hideKnownSecrets(withoutLogins, known.flatMap(spellingsOf));
}
