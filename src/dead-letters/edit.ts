// Edits a dead letter's body, content type and properties for a replay.
import { isUtf8 } from 'node:buffer';
import { isBrokerCommand } from '../config/messaging/property-names.js';
import { mapEntriesOf } from '../endpoints/jms/body-values.js';
import type { BrokerMessage, PropertyValue } from '../endpoints/jms/connection.js';
import { contentTypePropertyOf } from '../endpoints/jms/message-mapping.js';
import { TypedNumber } from '../proxy/message.js';
import { encodedFor, withLineEndsOf } from './edited-text.js';
import type { Letter } from './letter.js';

/** What an operator changes in a letter before it is sent back. */
export interface Edit {
  /** Text is written in the charset of the body that it replaces, and with its byte order mark. */
  readonly body?: string | Buffer;
  /** In place of `body`, from an editor that does not keep line ends. They are taken from the old body. */
  readonly lines?: readonly string[];
  /** Empty text removes it. */
  readonly contentType?: string;
  /** Null removes a property. Those that are not named keep their values and types. */
  readonly properties?: Readonly<Record<string, string | null>>;
  /** The property in which the letter's proxy looks for the content type first. */
  readonly contentTypeProperty?: string;
}

/** The letter's message with the edit made. Throws if that would not be a message of the same kind. */
export function edited(letter: Letter, original: BrokerMessage, edit: Edit): BrokerMessage {
  const properties = editedProperties(original, edit.properties ?? {});
  const message = withEditedType({ ...original, properties }, original, edit);
  const given = edit.lines ? withLineEndsOf(letter.text ?? '', edit.lines) : edit.body;
  if (given === undefined) return message;
  const body = typeof given === 'string' ? encodedFor(letter, given, message.contentType ?? letter.contentType) : given;
  if (original.kind === 'text' && !isUtf8(body)) throw new Error('it is a text message, and the new body is not UTF-8');
  if (original.kind === 'map') mapEntriesOf(body);
  // `native` is the old body. It was also what kept the message's dialect.
  return { ...message, body, native: undefined, dialect: letter.received.dialect };
}

function editedProperties({ properties }: BrokerMessage, changes: NonNullable<Edit['properties']>) {
  const result = new Map(Object.entries(properties));
  for (const [name, text] of Object.entries(changes)) {
    if (name.startsWith('replyway') || isBrokerCommand(name)) throw new Error(`the property ${name} cannot be edited`);
    if (text === null) result.delete(name);
    else result.set(name, inTypeOf(result.get(name), text));
  }
  return Object.fromEntries(result);
}

const INTEGER_BITS: Record<string, number | undefined> = { byte: 8, short: 16, int: 32, long: 64 };

/** `text` in the type of the value that it replaces, where it fits, so that a selector still matches it. */
function inTypeOf(old: PropertyValue | undefined, text: string): PropertyValue {
  if (typeof old === 'boolean' && /^(true|false)$/.test(text)) return text === 'true';
  if (!/^-?\d+(\.\d+)?$/.test(text)) return text;
  if (typeof old === 'number' && String(Number(text)) === text) return Number(text);
  if (!(old instanceof TypedNumber)) return text;
  const bits = INTEGER_BITS[old.type];
  const fits = bits === undefined || (!text.includes('.') && String(BigInt.asIntN(bits, BigInt(text))) === text);
  return fits ? new TypedNumber(old.type, text) : text;
}

/** A content type may be both in the protocol's own field and in a property. An edit of either changes both. */
function withEditedType(message: BrokerMessage, original: BrokerMessage, edit: Edit): BrokerMessage {
  const propertyOf = (one: BrokerMessage) => contentTypePropertyOf(one, edit.contentTypeProperty);
  const valueIn = (one: BrokerMessage) => one.properties[propertyOf(one) ?? '']?.toString() ?? '';
  if (edit.contentType === undefined && valueIn(message) === valueIn(original)) return message;
  const contentType = (edit.contentType ?? valueIn(message)) || undefined;
  const name = propertyOf(message) ?? edit.contentTypeProperty ?? 'contentType';
  const others = Object.entries(message.properties).filter(([other]) => other !== name);
  const properties = Object.fromEntries(contentType ? [...others, [name, contentType]] : others);
  return { ...message, contentType, properties };
}
