import type { Tag } from './tag.js';
import type { Translation } from './translation.js';

/** What an expression may refer to in one service. */
export interface Scope {
  readonly translation: Translation;
  /** XPath for the properties that the server sets for this service, such as `uri.var.id`. */
  readonly builtIn: ReadonlyMap<string, string>;
  /** Set once an expression has read ERROR_CODE, which a step must then work out. */
  readsErrorCode: boolean;
  /** Synapse keeps an element in these properties, where a variable would hold the whole reply as text. */
  readonly calloutReplies: ReadonlySet<string>;
}

export function literal(text: string): string {
  if (!text.includes("'")) return `'${text}'`;
  return text.includes('"') ? `concat('${text.replaceAll("'", `', "'", '`)}')` : `"${text}"`;
}

const reference = (scope: string, name: string) =>
  /^[\w.-]+$/.test(name) ? `$${scope}.${name}` : `lookup(${literal(`${scope}.${name}`)})`;

/** A URL's placeholder takes the variable of its name, which can hold no dot. */
export const variableName = (property: string): string =>
  property.startsWith('uri.var.') ? `uri_${property.slice(8).replace(/\W/g, '_')}` : property;

/** XPath has no "or else": this is `first`, and `second` only where that is empty. */
const orElse = (first: string, second: string) => `concat(${first}, substring(${second}, 1 div not(${first})))`;

/** A message from a queue has the id that its client gave it, and may wait for a reply by. */
export const JMS_BUILT_IN = { MessageID: orElse('$message.messageId', '$request.id') };

const table = (entries: Record<string, string>) => new Map(Object.entries(entries));

const DEFAULT_SCOPE = table({
  To: '$request.url',
  REST_FULL_REQUEST_PATH: '$request.url',
  REST_METHOD: '$request.method',
  Action: '$message.soapAction',
  MessageID: '$request.id',
  correlation_id: '$request.id',
  'jms.message.delivery.count': '$message.deliveryCount',
  SYSTEM_TIME: '$system.millis',
  ERROR_MESSAGE: '$fault.message',
  ERROR_DETAIL: '$fault.message',
  ERROR_EXCEPTION: '$fault.kind',
  FAULT: "substring('TRUE', 1, 4 * $message.isSoapFault)",
});

const JMS_HEADERS = {
  JMS_MESSAGE_ID: '$message.messageId',
  JMS_COORELATION_ID: '$message.correlationId',
  JMS_PRIORITY: '$message.priority',
  JMS_TYPE: '$message.type',
  JMSXGroupID: orElse('$header.JMSXGroupID', '$message.group'),
  JMSXDeliveryCount: '$message.deliveryCount',
  JMS_DELIVERY_MODE: '(1 + number($message.persistent))',
};

const TRANSPORT_SCOPE = table(JMS_HEADERS);

const AXIS2_SCOPE = table({
  ...JMS_HEADERS,
  JMS_COORELATION_ID: orElse('$message.correlationId', '$message.messageId'),
  'jms.message.delivery.count': '$message.deliveryCount',
  HTTP_SC: '$message.status',
  HTTP_METHOD: '$request.method',
  TransportInURL: '$request.url',
  ContentType: '$message.contentType',
  messageType: "substring-before(concat($message.contentType, ';'), ';')",
});

/** What the bridge does not know, or acts on when the file is read and so keeps in no variable. */
const NOT_READABLE =
  /^(MESSAGE_FORMAT|OperationName|OUT_ONLY|RESPONSE|SET_ROLLBACK_ONLY|FORCE_SC_ACCEPTED|NO_ENTITY_BODY|TRANSPORT_HEADERS|JMS_\w+|transport\.jms\..*)$/;

/** XPath for a property, or undefined where the bridge has no such value. */
export function propertyLookup(scopeName: string, name: string, tag: Tag, scope: Scope): string | undefined {
  switch (scopeName) {
    case 'default':
    case 'synapse':
      return defaultProperty(name, tag, scope);
    case 'transport':
      return TRANSPORT_SCOPE.get(name) ?? (/^JMS(_|X)/.test(name) ? undefined : reference('header', name));
    case 'axis2':
      return AXIS2_SCOPE.get(name) ?? scope.builtIn.get(name) ?? ownProperty(`axis2.${name}`, name, scope);
    case 'operation':
    case 'axis2-client':
      return ownProperty(`${scopeName}.${name}`, name, scope);
    case 'url':
      return reference('query', name);
    case 'env':
      return reference('env', name);
    case 'registry': {
      const content = scope.translation.project.content(name);
      return content === undefined ? undefined : literal(content);
    }
    case 'SYSTEM_DATE':
      return formattedDate(name, tag, scope);
    default:
      return undefined;
  }
}

const ownProperty = (variable: string, name: string, { translation }: Scope) =>
  translation.setProperties.has(name) && !NOT_READABLE.test(name) ? reference('var', variable) : undefined;

function defaultProperty(name: string, tag: Tag, scope: Scope): string | undefined {
  const { project, report, setProperties } = scope.translation;
  if (scope.calloutReplies.has(name)) return undefined;
  if (name === 'ERROR_CODE') scope.readsErrorCode = true;
  if (name === 'SYSTEM_DATE') return formattedDate('yyyy-MM-dd HH:mm:ss', tag, scope);

  if (NOT_READABLE.test(name) && !name.startsWith('JMS_')) return undefined;
  const known = name.startsWith('query.param.')
    ? reference('query', name.slice(12))
    : (scope.builtIn.get(name) ?? DEFAULT_SCOPE.get(name));
  const variable = reference('var', variableName(name));
  if (known) return setProperties.has(name) ? orElse(variable, known) : known;
  if (!setProperties.has(name) && name !== 'ERROR_CODE') {
    const entry = project.named('localEntry', name) && project.content(name);
    if (entry !== undefined) return literal(entry);
    report.note(tag.location, `nothing sets the property ${name}, so it is empty`);
  }
  return variable;
}

const DATE_FIELDS = ['yyyy', 'MM', 'dd', 'HH', 'mm', 'ss', 'SSS'];

function formattedDate(format: string, tag: Tag, { translation }: Scope): string | undefined {
  let isKnown = true;
  const replacement = format.replace(/'([^']*)'|([A-Za-z])\2*/g, (field, quoted?: string) => {
    if (/^[XZ]+$/.test(field)) return field.startsWith('X') ? 'Z' : '+0000';
    isKnown &&= quoted !== undefined || DATE_FIELDS.includes(field);
    return quoted ?? `$0${DATE_FIELDS.indexOf(field) + 1}`;
  });
  translation.report.note(tag.location, `SYSTEM_DATE is in UTC here, as ${format}`);
  return isKnown ? `replace($system.time, '(.+)-(..)-(..)T(..):(..):(..).(...)Z', ${literal(replacement)})` : undefined;
}
