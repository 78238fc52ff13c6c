// The schemas of lists of steps, and of a proxy's WSDL and the XPath settings.
import { z } from 'zod';
import { stepKinds } from '../../mediation/definitions.js';
import type { Steps, Vocabulary } from '../../mediation/step-kind.js';
import { target, type TargetOrGroup } from './targets.js';
import { duration, flag, headerName, integer, name, oneOrMore } from './values.js';

/** The schema of a step is built when the first one is met, and needs `loadStepKinds`. */
const steps: z.ZodType<Steps, unknown[]> = z.array(z.lazy(stepSchema));
const timeout = duration.optional().describe("A shorter wait for this call than the proxy's `timeout`.");
const oneWayTarget = target.transform(asOneWay);
const vocabulary: Vocabulary = { steps, target, oneWayTarget, name, headerName, flag, integer, timeout, oneOrMore };

/** The same target, with each of its endpoints one-way. */
function asOneWay<Written extends TargetOrGroup>(written: Written): Written {
  if ('failover' in written) return { ...written, failover: written.failover.map(asOneWay) };
  if ('roundRobin' in written) return { ...written, roundRobin: written.roundRobin.map(asOneWay) };
  if (!('among' in written)) return { ...written, oneWay: true };
  const among = Object.entries(written.among).map(([key, member]) => [key, asOneWay(member)] as const);
  return { ...written, among: Object.fromEntries(among) };
}

function stepSchema() {
  const words = stepKinds().filter((kind) => !kind.schema);
  const wordNames = words.map((kind) => kind.name);

  // Starting from text keeps this form from being taken for the one that a faulty mapping was meant to be.
  const word = z
    .string()
    .pipe(z.enum(wordNames))
    .meta({ enum: wordNames })
    .describe(words.map(({ reference: [form, effect] }) => `${form}: ${effect}.`).join(' '));

  const mappings = stepKinds().flatMap((kind) =>
    kind.schema ? [z.strictObject(kind.schema(vocabulary)).meta({ title: kind.name })] : [],
  );

  return z.union([word, ...mappings]).meta({ id: 'step' });
}

const wsdlSource = name.describe('A file, an http(s) URL, or the XML itself.');

const wsdl = z.union([
  wsdlSource.transform((source) => ({ source, imports: {} })),
  z.strictObject({
    source: wsdlSource,
    imports: z.record(z.string(), wsdlSource).default({}).describe('Where to find an import, by its written location.'),
  }),
]);

/** The keys of a proxy that say what it does with a request. */
export const flowKeys = {
  request: steps.optional().describe('Steps for each request, before it goes to the target.'),
  to: target.optional().describe('Where requests go. Without it, the steps make the reply.'),
  response: steps.optional().describe('Steps for each reply, before it goes to the caller.'),
  fault: steps.optional().describe('Steps for a call that fails. The fault stands unless they respond.'),
  wsdl: wsdl.optional().describe("A WSDL to publish at `?wsdl`, with the proxy's own address."),
};

/** The top-level keys that mediation adds. */
export const mediationKeys = {
  sequences: z.record(name, steps).default({}).describe('Lists of steps by name, for the `sequence` step.'),
  xpath: z
    .strictObject({
      namespaces: z.record(name, name).default({}).describe('Namespaces by prefix. `soap11` and `soap12` are known.'),
      root: z
        .enum(['document', 'envelope'])
        .default('document')
        .describe(
          '`envelope` shows every payload, JSON and text too, as the body of a SOAP envelope, and shows XML to JSONPath as JSON.',
        ),
    })
    .prefault({})
    .describe('How XPath expressions see a payload.'),
};

export interface WsdlSettings {
  readonly source: string;
  readonly imports: Readonly<Record<string, string>>;
}
