// Shows a record's key and headers as text, in forms from which the same bytes can be written again.
import { headerNameOf, isSteering, propertyNameOf } from '../../../../config/messaging/property-names.js';
import { memoize } from '../../../../proxy/memoize.js';
import { NativeValue } from '../../../../proxy/message.js';
import type { PropertyValue } from '../../connection.js';
import type { Field } from './records/record.js';

const BYTES = 'bytes:';
const WRITTEN_AS_BYTES = /^bytes:([0-9a-f]{2})+$/;
/** A number in binary is often valid UTF-8, but then holds control characters. */
const CONTROL = /[^\P{Cc}\t\n\r]/u;

const isText = (field: Field): field is string => typeof field === 'string' && !CONTROL.test(field);
const inHex = (field: string | Buffer) => BYTES + Buffer.from(field).toString('hex');

/** A key or an id as text. Anything that is not plain text becomes `bytes:` and its hex digits. */
export function textOf(field: Field): string | undefined {
  if (field === null) return undefined;
  return isText(field) && !WRITTEN_AS_BYTES.test(field) ? field : inHex(field);
}

/** The reverse of `textOf`. */
export function fieldOf(text: string | undefined): Field {
  if (text === undefined) return null;
  return WRITTEN_AS_BYTES.test(text) ? Buffer.from(text.slice(BYTES.length), 'hex') : text;
}

/** The values of a header that is repeated, null or binary. */
class HeaderValues extends NativeValue {
  constructor(readonly fields: Field[]) {
    super('');
  }

  override toString(): string {
    return this.fields.map((field) => (isText(field) ? field : field === null ? '' : inHex(field))).join(', ');
  }
}

/** The property for a header's value. `earlier` is the property so far, where the header is repeated. */
export function propertyOf(field: Field, earlier: PropertyValue | undefined): PropertyValue {
  if (earlier === undefined) return isText(field) ? field : new HeaderValues([field]);
  const values = earlier instanceof HeaderValues ? earlier : new HeaderValues([String(earlier)]);
  values.fields.push(field);
  return values;
}

/** The reverse of `propertyOf`. */
export function fieldsOf(value: PropertyValue): readonly Field[] {
  return value instanceof HeaderValues ? value.fields : [String(value)];
}

/** The property for a header's name. A name that steers the bridge does so here too, as a JMS client's would. */
export const propertyNameFor = memoize((header) =>
  isSteering(header)
    ? header
    : header === '__proto__'
      ? propertyNameOf(header)
      : header.replaceAll('-', '_HYPHEN_').replaceAll('.', '_DOT_'),
);

/**
 * Kafka takes any name, so a property's escapes are undone. They stay in a name that would steer whoever reads the
 * record, and in one that a reader would unescape again, and so take for a header that its sender may not set.
 */
export const headerNameFor = memoize((property) => {
  const header = headerNameOf(property);
  return isSteering(header) || headerNameOf(header) !== header ? property : header;
});
