import { Fault } from '../fault.js';
import type { HttpDetails, JmsDetails } from '../message.js';
import { asDeclared } from '../text.js';
import type { Detail } from './definitions.js';
import type { Run } from './run.js';
import { setSoapAction } from './write.js';

/** Reads a value's text, throwing a Fault if it is unfit, and gives what sets it. Empty text unsets. */
type Setter = (text: string) => (run: Run) => void;

const NO_HTTP: HttpDetails = { method: 'POST', path: '', subPath: '', query: '', params: {} };

const unfit = (detail: Detail, expected: string) =>
  new Fault('bad-request', 'not-sent', `${detail} must be ${expected}`);

function wholeNumber(detail: Detail, text: string, least: number, most: number): number | undefined {
  if (text === '') return undefined;
  if (/^\s*\d+\s*$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw unfit(detail, `a whole number from ${least} to ${most}`);
}

const http = (changes: Partial<HttpDetails>) => (run: Run) => {
  run.message = { ...run.message, http: { ...NO_HTTP, ...run.message.http, ...changes } };
};

const jms = (changes: JmsDetails) => (run: Run) => {
  // A message with JMS details keeps its kind, so one from HTTP gets its kind first.
  if (!run.message.jms) run.setPayload(run.read(asDeclared));
  run.message = { ...run.message, jms: { ...run.message.jms, ...changes } };
};

export const SETTERS: Record<Detail, Setter> = {
  status: (text) => {
    const status = wholeNumber('status', text, 200, 599);
    return (run) => void (run.message = { ...run.message, status });
  },
  contentType: (text) => (run) => {
    // The old label may be all that tells the charset.
    const isEncoded = /charset=(?!"?utf-8)/i.test(run.message.contentType ?? '') && !/charset=/i.test(text);
    const payload = isEncoded ? run.read(asDeclared) : run.message;
    const isWide = payload.kind === 'text' && /charset=utf-8/i.test(payload.contentType ?? '');
    const contentType = text && isWide && /^text\/[^;]*$/i.test(text) ? `${text}; charset=utf-8` : text;
    run.setPayload({ ...payload, contentType: contentType || undefined });
  },
  method: (text) => {
    if (!/^[A-Za-z-]+$/.test(text)) throw unfit('method', 'an HTTP method, such as POST');
    return http({ method: text.toUpperCase() });
  },
  urlSuffix: (text) => {
    const [, path = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(text) ?? [];
    return http({ subPath: path.replace(/^(?=[^/])/, '/'), query });
  },
  soapAction: (text) => (run) => setSoapAction(run, text || undefined),
  correlationId: (text) => jms({ correlationId: text || undefined }),
  priority: (text) => jms({ priority: wholeNumber('priority', text, 0, 9) }),
  persistent: (text) => {
    if (!/^(true|false|)$/.test(text)) throw unfit('persistent', 'true or false');
    return jms({ persistent: text === '' ? undefined : text === 'true' });
  },
  timeToLive: (text) =>
    jms({ timeToLive: undefined, lifetime: wholeNumber('timeToLive', text, 0, Number.MAX_SAFE_INTEGER) || undefined }),
  delay: (text) => jms({ delay: wholeNumber('delay', text, 0, Number.MAX_SAFE_INTEGER) }),
  type: (text) => jms({ type: text || undefined }),
};
