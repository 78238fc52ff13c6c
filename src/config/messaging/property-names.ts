// Turns the names of HTTP headers into those of JMS properties, and back.
import { BROKER_PROPERTY } from './reserved-names.js';

/** Names that a broker reads as an instruction, or sets itself. They are never used as a property name. */
const BROKER_COMMAND =
  /^(destination|correlation-id|reply-to|expires|priority|persistent|type|timestamp|receipt|transaction|content-length|amq-msg-type|transformation(-error)?|message-id|subscription|ack|redelivered|original-destination|browser|CC|BCC|x-(death|first-death-.*|last-death-.*|delivery-count))$/s;

/**
 * Names that steer the bridge or a service, or that JMS forbids. A JMS client may set them; an HTTP caller must not
 * be able to.
 */
const STEERING =
  /^(http(Method|Path|SubPath|Query|Status|Param_.*)|replyway.*|contentType|content_?type|ERROR_QUEUE|scheduledJobId|Camel.*|null|true|false|not|and|or|between|like|in|is|escape)$/is;

/** CXF writes a hyphen as `_$_`. */
const ESCAPE = /_(HYPHEN|\$|DOT|x[0-9A-F]{2}|u[0-9A-F]{4})_/g;

export const isSteering = (name: string): boolean => STEERING.test(name);

export function isBrokerCommand(name: string): boolean {
  return BROKER_COMMAND.test(name) || BROKER_PROPERTY.test(name);
}

function escape(character: string): string {
  if (character === '-') return '_HYPHEN_';
  if (character === '.') return '_DOT_';
  const code = character.charCodeAt(0);
  const hex = code.toString(16).toUpperCase();
  return code < 256 ? `_x${hex.padStart(2, '0')}_` : `_u${hex.padStart(4, '0')}_`;
}

const UNSAFE = {
  encoded: /^\d|_(?=HYPHEN|DOT|x[0-9A-F]{2}|u[0-9A-F]{4})|\W/g,
  verbatim: /_(?=HYPHEN|DOT|x[0-9A-F]{2}|u[0-9A-F]{4})|[^\w.-]/g,
};

/**
 * The property for a header: a legal JMS identifier that commands nothing, from which `headerNameOf` gives the header
 * back. Hyphens and dots are written as Camel writes them, so Camel services see the original names.
 */
export function propertyNameOf(header: string, style: keyof typeof UNSAFE = 'encoded'): string {
  const name = header.replace(UNSAFE[style], escape);
  const isReserved =
    isBrokerCommand(name) || isSteering(name) || (style === 'verbatim' ? name === 'x-delay' : name.startsWith('JMS'));
  return isReserved ? escape(name.charAt(0)) + name.slice(1) : name;
}

/** For an adapter whose broker takes any name as a property, but acts on those of JMS and on its own. */
export function harmlessName(property: string): string {
  return BROKER_PROPERTY.test(property) || property === '__proto__'
    ? escape(property.charAt(0)) + property.slice(1)
    : property;
}

export function headerNameOf(property: string): string {
  if (!property.includes('_')) return property;
  return property.replace(ESCAPE, (_escape, code: string) =>
    code === 'HYPHEN' || code === '$' ? '-' : code === 'DOT' ? '.' : String.fromCharCode(parseInt(code.slice(1), 16)),
  );
}

/** Stands for an AMQP message's own field, so that a compressed body stays labelled wherever it goes. */
export const CONTENT_ENCODING = propertyNameOf('Content-Encoding');
