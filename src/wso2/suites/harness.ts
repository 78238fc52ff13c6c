// A sequence takes no request, so its test gets a proxy around it. That sets the input properties, runs the sequence,
// and answers with the message and with a header for each value that is asserted on.
import { escapeAttribute, escapeXml } from '../../formats/xml-text.js';
import { inXPathQuotes } from '../translate/expressions/expression.js';
import type { UnitCase } from './read.js';

export const HARNESS = 'replyway-unit-test';
/** A reply has this header if the sequence ran to its end. */
export const FINISHED = 'unit-test-finished';

const SCOPES: Record<string, string> = { ctx: 'default', axis2: 'axis2', trp: 'transport' };
const valueHeader = (index: number) => `unit-test-${index}`;

/** What the reply itself shows, since the steps settle it only as a message leaves. */
export const isContentType = (actual: string): boolean =>
  /^\$(axis2:(messageType|ContentType)|trp:Content-Type)$/i.test(actual);

/** Undefined for what a sequence's test cannot assert on. */
function expressionOf(actual: string): string | undefined {
  const [, scope = '', name = ''] = /^\$(ctx|axis2|trp):(.+)$/s.exec(actual) ?? [];
  if (scope) return `get-property('${SCOPES[scope]}', ${inXPathQuotes(name)})`;
  return /^\$\{.*\}$/s.test(actual) ? actual : undefined;
}

export const canProbe = (actual: string): boolean => expressionOf(actual) !== undefined;

const property = (attributes: Record<string, string>) =>
  `<property${Object.entries(attributes)
    .map(([name, value]) => ` ${name}="${escapeAttribute(value)}"`)
    .join('')}/>`;

/** `transport` properties are not set here, but are the request's headers. Each probe is on the line of its assertion. */
export function harnessFor(sequence: string, { properties, assertions, location }: UnitCase): string {
  let xml = `${'\n'.repeat(location.line - 1)}<proxy xmlns="http://ws.apache.org/ns/synapse" name="${HARNESS}" transports="http"><target><inSequence>`;
  xml += properties
    .filter(({ scope }) => scope !== 'transport')
    .map(property)
    .join('');
  xml += `<sequence key="${escapeXml(sequence)}"/>`;
  let { line } = location;
  for (const [index, { actual, location: own }] of assertions.entries()) {
    const expression = expressionOf(actual);
    const name = `unit_test_${index}`;
    if (expression === undefined || isContentType(actual)) continue;
    const value = `properties.synapse.${name}`;
    const encoded = `\${exists(${value}) ? "=" + base64encode(string(${value})) : ""}`;
    xml += '\n'.repeat(own.line - line) + property({ name, expression });
    xml += property({ name: valueHeader(index), scope: 'transport', expression: encoded });
    line = own.line;
  }
  xml += property({ name: FINISHED, scope: 'transport', value: 'true' });
  // WSO2 looks at the payload as it is, before it is written in the message's type.
  if (!assertions.some(({ actual }) => isContentType(actual)))
    xml += property({ name: 'messageType', scope: 'axis2', action: 'remove' });
  for (const name of ['FORCE_SC_ACCEPTED', 'SET_ROLLBACK_ONLY'])
    xml += property({ name, scope: 'axis2', action: 'remove' });
  return `${xml}<respond/></inSequence></target></proxy>`;
}

/** The value for the assertion at `index`, from the reply's headers. Undefined where it is not set. */
export function probedValue(headers: ReadonlyMap<string, string>, index: number): string | undefined {
  const header = headers.get(valueHeader(index));
  return header ? Buffer.from(header.slice(1), 'base64').toString() : undefined;
}
