// The `set` step, which sets details of a message, such as its status or its priority.
import { z } from 'zod';
import { Fault } from '../../../proxy/fault.js';
import { NO_HTTP_DETAILS, type HttpDetails, type JmsDetails } from '../../../proxy/message.js';
import { asDeclared } from '../../../formats/text.js';
import { wholeNumber } from '../../../proxy/whole-number.js';
import { assignEach, plainValue, type Assignment, type Setter } from './assignments.js';
import { inHeader } from '../../../expressions/escaping/header.js';
import { inUrl } from '../../../expressions/escaping/url.js';
import type { Expression } from '../../../expressions/expression.js';
import { compileTemplate, type Assigned } from '../../../expressions/template.js';
import { stringOf } from '../../../expressions/values.js';
import type { Run } from '../../runtime/run.js';
import { setSoapAction } from '../../runtime/soap-action.js';
import { assigned, defineStep } from '../../step-kind.js';

/** Its description, and what reads its text, throwing a Fault if that is unfit, and gives what sets it. Empty text unsets. */
type Detail = readonly [description: string, read: (text: string, name: string) => (run: Run) => void];

const unfit = (name: string, expected: string) => new Fault('bad-request', 'not-sent', `${name} must be ${expected}`);

const number = (text: string, name: string, least = 0, most = Number.MAX_SAFE_INTEGER) =>
  text === '' ? undefined : wholeNumber(text, name, least, most);

const http = (changes: Partial<HttpDetails>) => (run: Run) => {
  run.message = { ...run.message, http: { ...NO_HTTP_DETAILS, ...run.message.http, ...changes } };
};

function urlSuffix(text: string) {
  const [, path = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(text) ?? [];
  return http({ subPath: path.replace(/^(?=[^/])/, '/'), query });
}

const jms = (changes: JmsDetails) => (run: Run) => {
  // A message with JMS details keeps its kind, so one from HTTP gets its kind first.
  if (!run.message.jms) run.setPayload(asDeclared(run.message));
  run.message = { ...run.message, jms: { ...run.message.jms, ...changes } };
};

export function setContentType(run: Run, text: string): void {
  // The old label may be all that tells the charset.
  const isEncoded = /charset=(?!"?utf-8)/i.test(run.message.contentType ?? '') && !/charset=/i.test(text);
  const payload = isEncoded ? asDeclared(run.message) : run.message;
  const isWide = payload.kind === 'text' && /charset=utf-8/i.test(payload.contentType ?? '');
  const contentType = text && isWide && /^text\/[^;]*$/i.test(text) ? `${text}; charset=utf-8` : text;
  run.setPayload({ ...payload, contentType: contentType || undefined });
}

const DETAILS: Readonly<Record<string, Detail>> = {
  status: [
    "The HTTP status of a reply. One below 400 replaces a backend's error only if a step has looked at that or accepted it.",
    (text, name) => {
      const status = number(text, name, 200, 599);
      return (run) => void (run.message = { ...run.message, status });
    },
  ],
  contentType: ['The content type. The body stays as it is.', (text) => (run) => setContentType(run, text)],
  method: [
    'The HTTP method of a request.',
    (text, name) => {
      if (!/^[A-Za-z-]+$/.test(text)) throw unfit(name, 'an HTTP method, such as POST');
      return http({ method: text.toUpperCase() });
    },
  ],
  urlSuffix: ["The sub-path and query that are added to a backend's URL. Each value is percent-encoded.", urlSuffix],
  rawUrlSuffix: ['The same, with each value as it is, so that it may bring its own `/`, `?` and `&`.', urlSuffix],
  soapAction: [
    'The SOAP action, in the header or the content type as the SOAP version requires.',
    (text) => (run) => setSoapAction(run, text || undefined),
  ],
  correlationId: [
    'JMSCorrelationID of a one-way request, or of one whose target has `reply.passCorrelationId`.',
    (text) => jms({ correlationId: text || undefined }),
  ],
  priority: ['JMSPriority, from 0 to 9.', (text, name) => jms({ priority: number(text, name, 0, 9) })],
  persistent: [
    'The delivery mode of a request: true or false.',
    (text, name) => {
      if (!/^(true|false|)$/.test(text)) throw unfit(name, 'true or false');
      return jms({ persistent: text === '' ? undefined : text === 'true' });
    },
  ],
  timeToLive: [
    'Lifetime of a one-way request, in milliseconds.',
    (text, name) => jms({ timeToLive: undefined, lifetime: number(text, name) || undefined }),
  ],
  delay: [
    'Milliseconds for which the broker holds the message back.',
    (text, name) => jms({ delay: number(text, name) }),
  ],
  type: ['JMSType.', (text) => jms({ type: text || undefined })],
  group: ["JMSXGroupID, or a Kafka record's key.", (text) => jms({ group: text || undefined })],
};

/** A value with no `{{ }}` is read at once, so that `check` finds a mistake in it. */
export function detailSetter(name: string, written: Assigned): Setter {
  const [, read] = DETAILS[name] as Detail;
  return String(written).includes('{{')
    ? (run, value) => read(stringOf(value), name)(run)
    : read(String(written), name);
}

export const set = defineStep({
  name: 'set',
  reference: [
    '`set: { status: 201 }`',
    `sets any of ${Object.keys(DETAILS)
      .map((name) => `\`${name}\``)
      .join(', ')}`,
  ],
  schema: () => ({
    set: z
      .strictObject(
        Object.fromEntries(Object.entries(DETAILS).map(([name, [text]]) => [name, assigned.optional().describe(text)])),
      )
      .describe('Details of the message, each with a template.'),
  }),
  onlyComputes: (step) => Object.keys(step.set).every((name) => /^(status|contentType|soapAction)$/.test(name)),
  evaluates: (step) => ({ templates: Object.values(step.set) }),
  work({ name, assigned }: Assignment, xpath): Promise<Expression> {
    if (name === 'urlSuffix') return compileTemplate(String(assigned), xpath, inUrl);
    return plainValue(assigned, xpath, name === 'contentType' ? inHeader('Content-Type') : undefined);
  },
  compile: (step, tools) => assignEach(step.set, tools, detailSetter),
});
