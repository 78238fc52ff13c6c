// Says where what happened differs from what a YAML test expects.
import { ConfigError, formatPath, type ConfigSource, type Path } from '../../config/problems.js';
import { TestMistake, type Call, type Failure, type Observed, type Result } from '../suite.js';
import { differencesOf, NONE } from './likeness.js';
import type { Expectation, Likeness, WrittenStub } from './schema.js';
import { valueIn } from './values.js';

const OUTCOMES = {
  done: 'every message was handled',
  'dead-letter': 'a message became a dead letter',
  waiting: 'a message is left waiting on its queue',
};

const countOf = (count: number, one: string, several: string) => `${count} ${count === 1 ? one : several}`;

export class Judge {
  constructor(
    private readonly source: ConfigSource,
    private readonly fileAt: (name: string) => Buffer,
    private readonly namespaces: Record<string, string>,
  ) {}

  async result({ fault, outcome, logs, replies: each, ...ofReply }: Expectation, result: Result, path: Path) {
    const failures: Failure[] = [];
    const fail = (key: string, message: string) =>
      failures.push({ location: this.source.locate([...path, key]), message });
    const [reply] = result.replies;
    const status = Number(reply?.facts.status ?? 200);
    const cause = result.fault && `${result.fault.kind}: ${result.fault.message}`;
    const isFailureMeant = (fault ?? ofReply.status ?? outcome) !== undefined || Array.isArray(each);
    if (result.outcome !== (outcome ?? 'done'))
      fail(
        'outcome',
        `the outcome is ${result.outcome}, not ${outcome ?? 'done'}: ${OUTCOMES[result.outcome]}${cause ? ` (${cause})` : ''}`,
      );
    else if (!isFailureMeant && (cause || status >= 400))
      fail(
        'status',
        `the request failed with ${cause ?? `status ${status}`}; if that is right, expect its status or fault`,
      );
    const met = (result.fault ?? result.handled)?.kind;
    if (fault !== undefined && met !== fault) fail('fault', `the fault is ${cause ?? met ?? 'none'}, not ${fault}`);
    for (const text of logs?.filter((one) => !result.logs.some((line) => line.includes(one))) ?? []) {
      const location = this.source.locate([...path, 'logs']);
      const actual = result.logs.join('\n');
      failures.push({ location, message: 'the log lacks this text', expected: `…${text}…`, actual });
    }
    const [asked] = Object.keys(ofReply);
    if (reply) failures.push(...(await this.#message(ofReply, reply, "the reply's", path)));
    else if (asked) fail(asked, 'there was no reply');
    if (each !== undefined)
      failures.push(...(await this.#messages(each, result.replies, ['reply', 'replies'], [...path, 'replies'])));
    return failures;
  }

  /** `mustBeCalled` holds unless the stub says how often. */
  async stub({ received }: WrittenStub, calls: readonly Call[], path: Path, mustBeCalled: boolean): Promise<Failure[]> {
    if (received !== undefined) return this.#messages(received, calls, ['call', 'calls'], [...path, 'received']);
    const message = 'this stub got no call; if that is right, give it "received: 0"';
    return mustBeCalled && calls.length === 0 ? [{ location: this.source.locate(path), message }] : [];
  }

  async #messages(
    wanted: number | readonly Likeness[],
    messages: readonly Observed[],
    nouns: [string, string],
    path: Path,
  ) {
    const count = typeof wanted === 'number' ? wanted : wanted.length;
    const failures: Failure[] = [];
    if (messages.length !== count) {
      const shown = messages.slice(0, 10).map((one) => `\n  ${summaryOf(one)}`);
      const message = `expected ${countOf(count, ...nouns)}, and got ${messages.length}${shown.join('')}`;
      return [{ location: this.source.locate(path), message }];
    }
    for (const [index, likeness] of typeof wanted === 'number' ? [] : wanted.entries()) {
      const whose = count === 1 ? `the ${nouns[0]}'s` : `${nouns[0]} ${index + 1}'s`;
      // One likeness may be written without a list.
      const isListed = this.source.locate([...path, index])?.column !== this.source.locate(path)?.column;
      failures.push(
        ...(await this.#message(
          likeness,
          messages[index] as Observed,
          whose,
          isListed || count > 1 ? [...path, index] : path,
        )),
      );
    }
    return failures;
  }

  async #message(wanted: Likeness, message: Observed, whose: string, path: Path): Promise<Failure[]> {
    const differences = differencesOf(wanted, message, this.fileAt);
    for (const [expression, value] of Object.entries(wanted.values ?? {})) {
      const found = await valueIn(message, expression, this.namespaces).catch((error: unknown) => {
        if (!(error instanceof TestMistake)) throw error;
        const at = [...path, 'values', expression];
        throw new ConfigError([
          { location: this.source.locate(at), message: `${formatPath(at)} cannot be used: ${error.message}` },
        ]);
      });
      const isSame =
        typeof value === 'number'
          ? Number(found || NaN) === value
          : found === (value === null ? undefined : String(value));
      if (!isSame)
        differences.push({
          path: ['values', expression],
          part: expression,
          expected: String(value ?? NONE),
          actual: found ?? NONE,
        });
    }
    return differences.map(({ path: within, part, expected, actual }) => ({
      location: this.source.locate([...path, ...within]),
      message: `${whose} ${part} differs`,
      expected,
      actual,
    }));
  }
}

function summaryOf(message: Observed): string {
  const { method, url } = message.facts;
  return method ? `${method} ${url}` : `a message of ${message.body.length} bytes`;
}
