// Evaluates the expressions under a test's `values`.
import { StepCompiler } from '../../mediation/runtime/compiler.js';
import { jsonTextIn, stringOf } from '../../expressions/values.js';
import { Run } from '../../mediation/runtime/run.js';
import { Exchange } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';
import { TestMistake, type Observed } from '../suite.js';

const TIMEOUT = 30_000;
const LARGEST_BODY = 64 * 2 ** 20;

/** What an expression finds in a message, as a step would see it. Rejects with a TestMistake if it is unsound. */
export async function valueIn(message: Observed, expression: string, namespaces: Record<string, string>) {
  const compiler = new StepCompiler({
    sequences: {},
    xpath: { namespaces, root: 'document' },
    maxBody: LARGEST_BODY,
    log: console,
    folder: { directory: '.', files: new Set() },
    needsReply: false,
    callsAreMain: false,
    placeOf: () => '',
    connect: () => Promise.reject(new Error('an expression calls no target')),
    report(_path, reason) {
      throw new TestMistake(reason);
    },
  });
  const step = await compiler.compile([{ setVariable: { value: `{{ ${expression} }}` } }], []);
  const headers = Object.fromEntries(message.headers);
  const contentType = message.headers.get('content-type');
  const run = new Run(
    { body: message.body, kind: 'bytes', contentType, headers },
    new Exchange('test', TIMEOUT),
    undefined,
  );
  try {
    await step(run);
    const value = run.variables.get('value');
    const isNothing =
      value === undefined ||
      (typeof value === 'object' &&
        (jsonTextIn(value) === 'null' || (!value.isTrue && !jsonTextIn(value) && !value.text)));
    return isNothing ? undefined : stringOf(value);
  } catch (error) {
    return `(${Fault.from(error).message})`;
  } finally {
    run.exchange.finish();
  }
}
