// Judges a reply as WSO2's unit tests do: XML and JSON by their content, and with no regard to white space.
import { childElements } from '../../config/xml-file.js';
import { SOAP_NAMESPACES } from '../../formats/soap.js';
import { canProbe, FINISHED, isContentType, probedValue } from '../../wso2/suites/harness.js';
import type { Assertion } from '../../wso2/suites/read.js';
import { fixedForm, textIn, xmlForm, xmlIn } from '../forms.js';
import type { Failure, Observed, Result } from '../suite.js';

const formOf = (text: string) => fixedForm(text) ?? text;
export const squeezed = (text: string): string => formOf(text).replace(/\s/g, '');

/** Why an assertion cannot be made, if it cannot. */
export function flawOf({ actual }: Assertion, isSequence: boolean): string | undefined {
  if (actual === '$body' || (isSequence ? canProbe(actual) : /^\$(statusCode$|httpVersion$|trp:.)/.test(actual)))
    return undefined;
  const choices = isSequence
    ? 'a sequence has $body, $ctx:, $axis2:, $trp: and ${…}'
    : 'a service has $body, $statusCode, $httpVersion and $trp:';
  return `${actual} cannot be asserted on; ${choices}`;
}

function ofService(actual: string, reply: Observed): string | undefined {
  if (actual === '$body') return reply.facts.status === 204 ? undefined : textIn(reply);
  if (actual === '$statusCode') return String(reply.facts.status);
  return actual === '$httpVersion' ? 'HTTP/1.1' : reply.headers.get(actual.slice('$trp:'.length).toLowerCase());
}

/** To a sequence, `$body` is the first element in the envelope. */
function ofSequence(actual: string, reply: Observed, index: number): string | undefined {
  if (isContentType(actual)) return reply.headers.get('content-type')?.replace(/\s*;\s*charset=utf-8$/i, '');
  if (actual !== '$body') return probedValue(reply.headers, index);
  const root = xmlIn(textIn(reply));
  const isEnvelope =
    root?.localName === 'Envelope' && Object.values<string | null>(SOAP_NAMESPACES).includes(root.namespaceURI);
  if (!isEnvelope) return textIn(reply) || undefined;
  const [first] = childElements(root)
    .filter(({ localName }) => localName === 'Body')
    .flatMap(childElements);
  return first && xmlForm(first);
}

export function judge(assertions: readonly Assertion[], { replies, fault }: Result, isSequence: boolean): Failure[] {
  const reply = replies[0] as Observed;
  const isCutShort = isSequence && !reply.headers.has(FINISHED);
  return assertions.flatMap((assertion, index): Failure[] => {
    const { location, actual: subject, expected, message } = assertion;
    const fail = (what: string) => ({ location, message: `${subject} ${what}${message ? `: ${message}` : ''}` });
    if (isCutShort && (subject !== '$body' || fault)) {
      const why = fault ? `failed with ${fault.kind} (${fault.message})` : 'responded or dropped the message';
      return [{ location, message: `${subject} cannot be read, since the sequence ${why}` }];
    }
    const actual = isSequence ? ofSequence(subject, reply, index) : ofService(subject, reply);
    if (actual === undefined) return [fail('is not set')];
    if (expected === undefined || squeezed(expected) === squeezed(actual)) return [];
    // An XML property with no child element is read as its text.
    const element = isSequence && subject !== '$body' ? xmlIn(expected) : undefined;
    if (element && childElements(element).length === 0 && squeezed(element.textContent ?? '') === squeezed(actual))
      return [];
    return [{ ...fail('differs'), expected: formOf(expected), actual: formOf(actual) }];
  });
}
