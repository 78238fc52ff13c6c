// A stored message: one line of JSON that holds the format's version and the variables, and then the body as it is.
import { z } from 'zod';
import { Fault } from '../../../proxy/fault.js';
import { headerOf, withHeaders, type JmsDetails, type Message } from '../../../proxy/message.js';
import { hideSecrets, isSecretName } from '../../../proxy/secrets.js';
import { namesInFormat2 } from '../format-1.js';
import { callApart } from '../../../mediation/runtime/calls.js';
import { tooMuchOutput } from '../../../formats/limits.js';
import type { Scene, Work } from '../../../expressions/scene.js';
import type { Value } from '../../../expressions/values.js';
import { defineStep, defineWord } from '../../../mediation/step-kind.js';
import { storedValueSchema, toStoredValue } from '../stored-values.js';

/** Format 2 differs from format 1 only in the names of a translated project's variables. */
const FORMAT = 2;
const CONTENT_TYPE = 'application/vnd.replyway.stored-message';

/** In `keep`, it stands for all names. */
export const EVERY_VARIABLE = '*';

const headSchema = () =>
  z.object({
    format: z.literal([1, FORMAT]),
    kind: z.enum(['text', 'bytes']),
    contentType: z.string().optional(),
    contentEncoding: z.string().optional(),
    jms: z
      .object({
        correlationId: z.string(),
        type: z.string(),
        persistent: z.boolean(),
        priority: z.number(),
        group: z.string(),
        groupSequence: z.number(),
        lifetime: z.number(),
        delay: z.number(),
        expiresAt: z.number(),
      })
      .partial()
      .optional(),
    variables: z.array(z.tuple([z.string(), storedValueSchema()])),
  });

let head: ReturnType<typeof headSchema> | undefined;

/** The lifetime is in the head, since a broker would drop an expired message without a word. */
function storableJms(jms: JmsDetails) {
  const { correlationId, type, persistent, priority, group, groupSequence, lifetime, delay, timeToLive } = jms;
  const expiresAt = timeToLive === undefined ? undefined : Math.ceil(Date.now() + timeToLive);
  return { correlationId, type, persistent, priority, group, groupSequence, lifetime, delay, expiresAt };
}

function openedJms({ expiresAt, ...jms }: JmsDetails & { expiresAt?: number }): JmsDetails {
  if (expiresAt === undefined) return jms;
  const timeToLive = expiresAt - Date.now();
  if (timeToLive <= 0) throw new Fault('expired', 'not-sent', 'its time to live ran out while it was stored');
  return { ...jms, timeToLive };
}

/** `token.value` keeps the variable `token`, of which it may be a field. */
const isKept = (name: string, kept: readonly string[]) =>
  kept.some((one) => one === EVERY_VARIABLE || one === name || one.startsWith(`${name}.`));

function holdsSecret(name: string, value: NonNullable<Value>, known: readonly string[]): boolean {
  const texts = Object.values(typeof value === 'object' ? toStoredValue(value) : [value]).map(String);
  return isSecretName(name) || texts.some((text) => hideSecrets(text, known) !== text);
}

interface Head {
  readonly line: string;
  /** The names of the variables that it lacks, since they hold secrets. */
  readonly leftOut: readonly string[];
}

/** A message that its consumer could not take is refused now, while there is a caller to tell. */
function headOf({ run }: Scene, secrets: readonly string[], kept: readonly string[]): Head {
  const { message, maxBody } = run;
  const variables = [];
  const leftOut = [];
  for (const [name, value] of run.variables) {
    if (value === undefined) continue;
    if (!isKept(name, kept) && holdsSecret(name, value, secrets)) leftOut.push(name);
    else variables.push([name, toStoredValue(value)]);
  }
  const { kind, contentType } = message;
  const contentEncoding = headerOf(message.headers, 'Content-Encoding');
  const jms = message.jms && storableJms(message.jms);
  const line = `${JSON.stringify({ format: FORMAT, kind, contentType, contentEncoding, jms, variables })}\n`;
  if (Buffer.byteLength(line) + message.body.length > maxBody) throw tooMuchOutput(maxBody);
  return { line, leftOut };
}

export const store = defineStep({
  name: 'store',
  reference: [
    '`store: target`',
    '[stores](wso2-connections.md#the-stored-form) the message with its variables on a one-way queue, and goes on',
  ],
  schema: ({ target, timeout, name, oneOrMore }) => ({
    store: target.describe('A one-way queue that gets the message with its variables, for `openStored`.'),
    timeout,
    keep: oneOrMore(name)
      .optional()
      .describe('Variables that are stored even if they hold a secret, for a consumer in another configuration.'),
  }),
  target: (step) => step.store,
  readsAnything: () => true,
  work(kept: readonly string[]): Work<readonly string[], Head> {
    return (scene, secrets) => headOf(scene, secrets, kept);
  },
  async compile({ store: target, timeout, keep = [] }, tools) {
    const callee = await tools.connect(target);
    const write = await tools.work(keep);
    let hasTold = false;
    return async (run) => {
      const { line, leftOut } = await write(run, run.exchange.secrets.all());
      if (leftOut.length > 0 && !hasTold) {
        hasTold = true;
        tools.log.info({ variables: leftOut }, 'variables that hold secrets are left out of stored messages');
      }
      const body = Buffer.concat([Buffer.from(line), run.message.body]);
      const jms = { persistent: true, priority: run.message.jms?.priority };
      const headers = withHeaders(run.message.headers, { 'Content-Encoding': undefined });
      const message: Message = { ...run.message, headers, body, kind: 'bytes', contentType: CONTENT_TYPE, jms };
      run.exchange.memory?.add(body.length);
      await callApart(run, callee, { timeout, message, oneWay: true });
      run.exchange.memory?.add(-body.length);
      run.hasNewResult = true;
    };
  },
});

function readHead(line: string) {
  const unreadable = (why: string) => new Fault('unreadable', 'not-sent', why);
  let written: { format?: unknown } | null;
  try {
    written = JSON.parse(line) as typeof written;
  } catch {
    written = null;
  }
  if (typeof written?.format === 'number' && written.format > FORMAT)
    throw unreadable(`it is stored in format ${written.format}, which only a later release reads`);
  const { data } = (head ??= headSchema()).safeParse(written);
  if (!data) throw unreadable('it is no stored message: a store step did not write it');
  return data;
}

export const openStored = defineWord({
  name: 'openStored',
  reference: ['`openStored`', 'takes the body and the variables out of a message that `store` wrote'],
  setsAnyVariable: true,
  run(run) {
    const { body } = run.message;
    const end = body.indexOf('\n');
    const { format, kind, contentType, contentEncoding, jms, variables } = readHead(
      body.toString('utf8', 0, Math.max(0, end)),
    );
    // A variable's own name goes before another's alias.
    for (const [name, value] of format === 1 ? variables : [])
      for (const alias of namesInFormat2(name)) run.setVariable(alias, value);
    for (const [name, value] of variables) run.setVariable(name, value);
    const headers = withHeaders(run.message.headers, { 'Content-Encoding': contentEncoding });
    run.message = {
      ...run.message,
      headers,
      body: body.subarray(end + 1),
      kind,
      contentType,
      jms: jms && openedJms(jms),
    };
  },
});
