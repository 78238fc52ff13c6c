// The `replyway test` command.
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { reasonOf } from '../proxy/fault.js';
import { findTestFiles, readSuite } from '../testing/files.js';
import { detailsOf, junitXml } from '../testing/report.js';
import { runSuite, unrunnable, type Verdict } from '../testing/runner.js';
import type { SuiteOptions } from '../testing/suite.js';
import { linesOfTrace } from '../testing/trace-lines.js';
import { oneLine, printable } from './terminal.js';

export interface TestOptions extends SuiteOptions {
  /** Only the tests whose names contain this text. */
  readonly match?: string;
  readonly junit?: string;
  /** Shows what the steps did in each test. */
  readonly trace?: boolean;
}

const LABELS = { passed: 'ok   ', failed: 'FAIL ', error: 'ERROR' };
const FAILED = 1;
const NOT_RUN = 2;

/** Exits with 1 if a test fails, and with 2 if one cannot be run or there is none. */
export async function test(paths: readonly string[], options: TestOptions): Promise<void> {
  try {
    process.exitCode = await runAll(findTestFiles(paths.length > 0 ? paths : ['.']), options);
  } catch (error) {
    console.error(reasonOf(error));
    process.exitCode = NOT_RUN;
  }
}

async function runAll(files: readonly string[], options: TestOptions): Promise<number> {
  const { match, junit } = options;
  const suites = new Map<string, Verdict[]>();
  for (const file of files) {
    const verdicts: Verdict[] = [];
    let earlier = '';
    for await (const verdict of verdictsOf(file, options)) {
      if (verdicts.push(verdict) === 1) console.log(oneLine(file));
      suites.set(file, verdicts);
      console.log(`  ${LABELS[verdict.status]} ${oneLine(verdict.name)}`);
      const details = belowVerdict(detailsOf(verdict));
      // A mistake in the configuration stops every test of the file alike.
      if (verdict.status !== 'error' || details !== earlier) process.stdout.write(details);
      earlier = details;
      process.stdout.write(belowVerdict(traceLinesOf(verdict)));
    }
  }
  const all = [...suites.values()].flat();
  const count = (wanted: Verdict['status']) => all.filter(({ status }) => status === wanted).length;
  if (all.length === 0) throw new Error(match ? `no test has "${match}" in its name` : 'there is no test case');
  console.log(
    `\n${count('passed')} passed, ${count('failed')} failed${count('error') ? `, ${count('error')} could not run` : ''}`,
  );
  if (junit !== undefined) {
    await mkdir(dirname(junit), { recursive: true });
    await writeFile(junit, junitXml(suites));
  }
  return count('error') ? NOT_RUN : count('failed') ? FAILED : 0;
}

const belowVerdict = (lines: readonly string[]) => lines.map((line) => `        ${printable(line)}\n`).join('');

function traceLinesOf({ tracing }: Verdict): string[] {
  if (!tracing) return [];
  const { traces, calls } = tracing;
  if (calls === 0) return ['there is no trace, since no proxy took a request'];
  const omitted = calls > traces.length ? [`… and ${calls - traces.length} more calls`] : [];
  return [...traces.flatMap(linesOfTrace), ...omitted];
}

async function* verdictsOf(
  file: string,
  { match = '', trace = false, ...options }: TestOptions,
): AsyncGenerator<Verdict> {
  let suite;
  try {
    suite = await readSuite(file, options);
  } catch (error) {
    yield { name: 'the file cannot be used', ...unrunnable(error), milliseconds: 0 };
    return;
  }
  const cases = suite.cases.filter(({ name }) => name.toLowerCase().includes(match.toLowerCase()));
  yield* runSuite({ ...suite, cases }, trace);
}
