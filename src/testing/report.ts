// Verdicts as text and as JUnit XML.
import { createRequire } from 'node:module';
import { formatProblem } from '../config/problems.js';
import { escapeAttribute, escapeXml } from '../formats/xml-text.js';
import type { Verdict } from './runner.js';

type Patch = { readonly hunks: readonly { readonly lines: readonly string[] }[] } | undefined;
type Differ = (oldName: '', newName: '', old: string, current: string, a: '', b: '', options: object) => Patch;

const LONGEST_LINE = 160;
const MOST_LINES = 60;
/** So many of a log's first lines are shown, and as many of its last. */
const LOG_LINES_AT_EACH_END = 20;
const MOST_EDITS = 1000;

const atMost = (most: number, lines: readonly string[]) =>
  lines.length > most ? [...lines.slice(0, most), `… and ${lines.length - most} more lines`] : lines;

/** Long lines are broken, so that a difference far to the right is still shown. */
const broken = (text: string) =>
  `${text.replaceAll('\r', '\\r').replace(new RegExp(`.{${LONGEST_LINE}}(?=.)`, 'gu'), '$&\n')}\n`;

function diffOf(expected: string, actual: string): readonly string[] {
  const { structuredPatch } = createRequire(import.meta.url)('diff') as { structuredPatch: Differ };
  const old = broken(expected);
  const current = broken(actual);
  const patch = structuredPatch('', '', old, current, '', '', { context: 3, maxEditLength: MOST_EDITS });
  const whole = (text: string, mark: string) =>
    atMost(
      MOST_LINES / 3,
      text.split('\n').map((line) => mark + line),
    );
  const lines = patch?.hunks.flatMap((hunk, index) => [...(index > 0 ? [' …'] : []), ...hunk.lines]);
  return atMost(MOST_LINES, lines ?? [...whole(old, '-'), ...whole(current, '+')]).map((line) =>
    line.replace(/^[-+ ]/, '$& '),
  );
}

/** Why a test did not pass. In a diff, `-` marks what was expected and `+` what came. */
export function detailsOf({ failures, log }: Verdict): string[] {
  const lines = failures.flatMap(({ expected, actual = '', ...problem }) =>
    expected === undefined
      ? formatProblem(problem).split('\n')
      : [`${formatProblem(problem)} (- expected, + actual)`, ...diffOf(expected, actual).map((line) => `  ${line}`)],
  );
  const logged = log.map((line) => `log: ${line.replace(/\r?\n/g, '\\n')}`);
  const omitted = logged.length - 2 * LOG_LINES_AT_EACH_END;
  if (omitted > 0) logged.splice(LOG_LINES_AT_EACH_END, omitted, `… ${omitted} more lines`);
  return [...lines, ...logged];
}

/** Verdicts by the file that they are from. */
export function junitXml(suites: ReadonlyMap<string, readonly Verdict[]>): string {
  const attributes = (values: Record<string, string | number | undefined>) =>
    Object.entries(values)
      .map(([name, value]) => (value === undefined ? '' : ` ${name}="${escapeAttribute(String(value))}"`))
      .join('');
  const seconds = (verdicts: readonly Verdict[]) =>
    (verdicts.reduce((sum, one) => sum + one.milliseconds, 0) / 1000).toFixed(3);
  const totals = (name: string, verdicts: readonly Verdict[]) => {
    const count = (wanted: Verdict['status']) => verdicts.filter(({ status }) => status === wanted).length;
    return attributes({
      name,
      tests: verdicts.length,
      failures: count('failed'),
      errors: count('error'),
      time: seconds(verdicts),
    });
  };
  const testCase = (file: string, verdict: Verdict) => {
    const { name, location, status, failures } = verdict;
    const start = `    <testcase${attributes({ name, classname: file, file, line: location?.line, time: seconds([verdict]) })}`;
    if (status === 'passed') return `${start}/>`;
    const tag = status === 'failed' ? 'failure' : 'error';
    const text = escapeXml(detailsOf(verdict).join('\n'));
    return `${start}>\n      <${tag}${attributes({ message: failures[0]?.message })}>${text}</${tag}>\n    </testcase>`;
  };
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${totals('replyway', [...suites.values()].flat())}>`,
    ...[...suites].flatMap(([file, verdicts]) => [
      `  <testsuite${totals(file, verdicts)}>`,
      ...verdicts.map((verdict) => testCase(file, verdict)),
      '  </testsuite>',
    ]),
    '</testsuites>\n',
  ].join('\n');
}
