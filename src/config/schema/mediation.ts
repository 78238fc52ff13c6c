import { z } from 'zod';
import { faultKinds } from '../../proxy/fault.js';
import { FORMS, type Detail, type Steps } from '../../proxy/mediation/definitions.js';
import { target, type TargetOrGroup } from './targets.js';
import { duration, flag, headerName, name, oneOrMore } from './values.js';

const assigned = z.union([z.string(), z.number(), z.boolean()]);
const pattern = z.string().optional();
const timeout = duration.optional().describe("A shorter wait for this call than the proxy's `timeout`.");

const WORDS = ['respond', 'drop', 'loopback', 'accept', 'fail'] as const;

// Starting from text keeps this form from being taken for the one that a faulty mapping was meant to be.
const word = z
  .string()
  .pipe(z.enum(WORDS))
  .meta({ enum: [...WORDS] })
  .describe(
    '`respond` answers with the current message, `drop` ends with no reply, `loopback` skips the target and goes ' +
      "to the response steps, `accept` takes a backend's error status as handled, and " +
      '`fail` in fault steps ends with the fault as it is.',
  );

const details = {
  status: 'The HTTP status of a reply.',
  contentType: 'The content type. The body stays as it is.',
  method: 'The HTTP method of a request.',
  urlSuffix: "The sub-path and query that are added to a backend's URL.",
  soapAction: 'The SOAP action, in the header or the content type as the SOAP version requires.',
  correlationId: 'JMSCorrelationID of a one-way request, or of one whose target has `reply.passCorrelationId`.',
  priority: 'JMSPriority, from 0 to 9.',
  persistent: 'The delivery mode of a request: true or false.',
  timeToLive: 'Lifetime of a one-way request, in milliseconds.',
  delay: 'Milliseconds for which the broker holds the message back.',
  type: 'JMSType.',
} satisfies Record<Detail, string>;

const steps: z.ZodType<Steps<TargetOrGroup>, unknown[]> = z.lazy(() => z.array(step));

const form = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.strictObject(shape).meta({ title: Object.keys(shape)[0] });

const switchCase = z
  .strictObject({
    equals: assigned.optional().describe('The text that the value must be.'),
    matches: pattern.describe('A regular expression that the whole value must match.'),
    then: steps.describe('The steps of this case.'),
  })
  .refine(({ equals, matches }) => (equals === undefined) !== (matches === undefined), 'needs equals or matches');

const step = z
  .union([
    word,
    form({ setHeader: z.record(headerName, assigned).describe('Headers or JMS properties, each with a template.') }),
    form({ removeHeader: oneOrMore(headerName).describe('Headers to remove.') }),
    form({ keepHeaders: z.array(headerName).describe('Removes every header but these.') }),
    form({ setVariable: z.record(name, assigned).describe('Variables of this request, each with a template.') }),
    form({ removeVariable: oneOrMore(name).describe('Variables to remove.') }),
    form({
      set: z
        .strictObject(
          Object.fromEntries(Object.entries(details).map(([key, text]) => [key, assigned.optional().describe(text)])),
        )
        .describe('Details of the message, each with a template.'),
    }),
    form({
      log: z.string().describe('A template for a line in the log.'),
      level: z.enum(['debug', 'info', 'warn', 'error']).optional().describe('The level, if not `info`.'),
    }),
    form({
      if: name.describe('An expression.'),
      matches: pattern.describe('A regular expression that its whole value must match. Without one it must be true.'),
      then: steps.optional().describe('The steps if it does.'),
      else: steps.optional().describe('The steps if it does not.'),
    }),
    form({
      switch: name.describe('An expression.'),
      cases: z.array(switchCase).describe('The first that fits its value is run.'),
      default: steps.optional().describe('The steps if none fits.'),
    }),
    form({
      payload: z.string().describe('A template for the new body. Values are escaped for its content type.'),
      contentType: name.optional().describe('By default SOAP, XML, JSON or text, as the template looks.'),
      keepEnvelope: flag.optional().describe('Where the message is SOAP, replaces only the content of its Body.'),
    }),
    form({
      convert: z.enum(FORMS).describe('The form to give the payload. `request` is the one that the caller used.'),
    }),
    form({
      soapFault: z.string().describe('A template for the reason of a SOAP fault that replaces the payload.'),
      version: z
        .preprocess((value) => (typeof value === 'number' ? String(value) : value), z.enum(['1.1', '1.2']))
        .optional()
        .describe("The SOAP version, if not the caller's."),
      code: name.optional().describe('`Client`, `Server` (the default), or your own as `{namespace}name`.'),
      actor: name.optional().describe('The actor or role.'),
      detail: z.string().optional().describe('A template for the XML of the detail.'),
    }),
    form({ addSoapHeader: z.string().describe('A template for a header block. Plain XML becomes SOAP 1.1 first.') }),
    form({ removeSoapHeader: name.describe('The header blocks to remove, as `{namespace}name`.') }),
    form({
      call: target.describe('Calls this target, and goes on with its reply.'),
      timeout,
      into: name.optional().describe("Keeps the message, and puts the reply's text in this variable."),
    }),
    form({ send: target.describe('Ends the request steps, and sends to this target in place of `to`.'), timeout }),
    form({
      fail: z.string().describe('A template for the detail of a fault that ends the call.'),
      kind: z.enum(faultKinds).optional().describe('Its kind, which decides the status. `bad-request` by default.'),
    }),
    form({ onFault: steps.describe("Replaces the proxy's fault steps until the response steps begin.") }),
    form({ sequence: name.describe('Runs the steps of this name under `sequences`.') }),
  ])
  .meta({ id: 'step' });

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
