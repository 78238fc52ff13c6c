// Translates the reading of a Synapse property, in each of its scopes.
import { STATUS_CODES } from 'node:http';
import { formatDate } from '../../expressions/dates/index.js';
import { canonicalKey } from '../project/registry.js';
import type { Kind } from '../project/settings.js';
import type { Tag } from '../project/tag.js';
import { ownVariable, renamedProperty, SCRIPT_ERROR, variableName, variableOfVariable } from '../runtime/names.js';
import { orElse, pick, xpath } from './expressions/building.js';
import { EMPTY, literal, lookup, template, variable, type Expression } from './expressions/expression.js';
import { FAILED_STATUS } from './own-variables.js';
import { rememberedName } from './shared-scopes.js';
import type { Step } from './steps.js';
import type { Translation } from './translation.js';

export interface TemplateArgument {
  readonly expression: Expression;
  /** Its value in this call of the template, where that is fixed. */
  readonly text?: string;
  /** It is a path that is evaluated where it is used. */
  readonly isDeferred?: boolean;
}

/** What an expression may refer to in one service. */
export interface Scope {
  readonly translation: Translation;
  /** The properties that the server sets for this service, such as `uri.var.id`. */
  readonly builtIn: ReadonlyMap<string, Expression>;
  /** Set once an expression has read ERROR_CODE, which a step must then work out. */
  readsErrorCode: boolean;
  readonly isInFault: boolean;
  readonly templateArguments: ReadonlyMap<string, TemplateArgument> | undefined;
  /** Whether the service takes HTTP requests, and no mediator has set this header yet. */
  isAsHttpCallerSent(header: string): boolean;
  /** The request's operation, which a step must then work out. Undefined where the WSDL is not at hand. */
  operationName(): Expression | undefined;
  /** Has a step set a variable just before the mediator that is being translated, and gives that variable. */
  prepared(stepFor: (variable: string) => Step): Expression;
}

export { variableName };

/** The variable that holds a property of one of a message's own scopes. */
export const propertyVariable = (scopeName: string, name: string): string =>
  scopeName === 'default' ? variableName(name) : `${scopeName}.${name}`;

/** Any expression, as a variable that XPath can use. */
export const evaluated = (expression: Expression, scope: Scope): Expression =>
  scope.prepared((name) => ({ setVariable: { [name]: template(expression) } }));

/** What a mediator has written to the system or the registry scope, or else `initial`. */
export const recalled = (name: Expression, initial: Expression, scope: Scope): Expression =>
  scope.prepared((into) => ({
    recall: template(name.text ?? name),
    into,
    otherwise: initial.text === '' ? undefined : template(initial),
  }));

/** Synapse keeps variables apart from properties, so one that shares a property's name gets another. */
export const nameOfVariable = (name: string, { usage }: Translation): string =>
  variableOfVariable(name, usage.properties.has(name));

/** A look-up of a whole variable. `$var.a.b` would be the field of a variable `a`, so that is used only where there is none. */
function variableReference(name: string, { usage }: Translation): Expression {
  const beginnings = [...name.matchAll(/\./g)].map(({ index }) => name.slice(0, index));
  return lookup(beginnings.some((beginning) => usage.maySet(beginning)) ? 'property' : 'var', name);
}

/** A built-in property of a message processor, whose messages bring the properties of the service that stored them. */
export const PROCESSOR_NAME = 'message.processor.name';

const request = (name: string) => lookup('request', name);
const message = (name: string) => lookup('message', name);

/** A message from a queue has the id that its client gave it, and may wait for a reply by. */
export const JMS_BUILT_IN = { MessageID: orElse(message('messageId'), request('id')) };

/** What `$func:` gives outside a template, or for a name that is no parameter. */
const NO_ARGUMENT = variable(ownVariable('no_argument'));

const table = (entries: Record<string, Expression>) => new Map(Object.entries(entries));

const soapHeader = (name: string) => xpath`/*/*[local-name() = 'Header']/*[local-name() = ${name}]`;
const addressIn = (name: string) => xpath`string(${soapHeader(name)}/*[local-name() = 'Address'])`;

/** Whether it is one of WS-Addressing's properties, which are in the payload. */
export const readsSoapHeader = ({ tree }: Expression): boolean => tree.kind === 'xpath' && tree.startsAtPayload;

export const DEFAULT_SCOPE = table({
  From: addressIn('From'),
  ReplyTo: addressIn('ReplyTo'),
  FaultTo: addressIn('FaultTo'),
  RelatesTo: xpath`string(${soapHeader('RelatesTo')})`,
  MESSAGE_FORMAT: pick('true', [
    [xpath`starts-with($message.contentType, 'application/soap+xml')`, 'soap12'],
    [xpath`starts-with($message.contentType, 'text/xml')`, 'soap11'],
    ['true', 'pox'],
  ]),
  To: request('url'),
  REST_FULL_REQUEST_PATH: request('url'),
  REST_METHOD: request('method'),
  Action: message('soapAction'),
  // Sequences often cut this prefix off, and would get nothing without it.
  MessageID: xpath`concat('urn:uuid:', ${request('id')})`,
  correlation_id: request('id'),
  'jms.message.delivery.count': message('deliveryCount'),
  SYSTEM_TIME: lookup('system', 'millis'),
  ERROR_MESSAGE: lookup('fault', 'message'),
  ERROR_DETAIL: lookup('fault', 'message'),
  ERROR_EXCEPTION: lookup('fault', 'kind'),
  FAULT: xpath`substring('TRUE', 1, 4 * $message.isSoapFault)`,
});

const JMS_HEADERS = {
  JMS_MESSAGE_ID: message('messageId'),
  JMS_COORELATION_ID: message('correlationId'),
  JMS_PRIORITY: message('priority'),
  JMS_TYPE: message('type'),
  JMSXGroupID: orElse(lookup('header', 'JMSXGroupID'), message('group')),
  JMSXDeliveryCount: message('deliveryCount'),
  JMS_DELIVERY_MODE: xpath`(1 + number($message.persistent))`,
};

export const TRANSPORT_SCOPE = table(JMS_HEADERS);

const CHARSET = String.raw`(?is)^(?:.*?charset="?([\w.:-]+))?.*`;

const AXIS2_SCOPE = table({
  ...JMS_HEADERS,
  JMS_COORELATION_ID: orElse(message('correlationId'), message('messageId')),
  'jms.message.delivery.count': message('deliveryCount'),
  HTTP_SC: message('status'),
  HTTP_METHOD: request('method'),
  HTTP_SC_DESC: pick(
    message('status'),
    Object.entries(STATUS_CODES).map(([status, reason = '']) => [Number(status), reason]),
  ),
  REMOTE_ADDR: request('remoteAddress'),
  REMOTE_HOST: request('remoteAddress'),
  CHARACTER_SET_ENCODING: orElse(xpath`replace($message.contentType, ${CHARSET}, '$1')`, 'UTF-8'),
  TransportInURL: request('url'),
  ContentType: message('contentType'),
  messageType: xpath`substring-before(concat($message.contentType, ';'), ';')`,
});

/** What the bridge does not know, or acts on when the file is read and so keeps in no variable. */
const NOT_READABLE = /^(OperationNamespace|TRANSPORT_HEADERS|JMS_\w+|transport\.jms\..*)$/;

export const JAVA_SYSTEM = table({
  'file.separator': literal('/'),
  'path.separator': literal(':'),
  'line.separator': literal('\n'),
  'user.home': lookup('env', 'HOME'),
  'user.name': lookup('env', 'USER'),
  'user.dir': lookup('env', 'PWD'),
});

/** The value of a property, or undefined where the bridge has no such value. */
export function propertyLookup(scopeName: string, name: string, tag: Tag, scope: Scope): Expression | undefined {
  switch (scopeName) {
    case 'default':
    case 'synapse':
      return defaultProperty(name, tag, scope);
    case 'transport':
      return TRANSPORT_SCOPE.get(name) ?? (/^JMS(_|X)/.test(name) ? undefined : headerLookup(name, scope));
    case 'variable':
      return variableReference(nameOfVariable(name, scope.translation), scope.translation);
    case 'path':
      return defaultProperty(`uri.var.${name}`, tag, scope);
    case 'axis2':
      if (name === 'HTTP_SC' && scope.translation.usage.blocks && scope.isInFault)
        return orElse(variable(FAILED_STATUS), message('status'));
      if (name === 'SERVICE_PREFIX') return servicePrefix(scope);
      return AXIS2_SCOPE.get(name) ?? scope.builtIn.get(name) ?? ownProperty(`axis2.${name}`, name, scope);
    case 'operation':
    case 'axis2-client':
      return ownProperty(`${scopeName}.${name}`, name, scope);
    case 'func': {
      const { expression = NO_ARGUMENT, isDeferred } = scope.templateArguments?.get(name) ?? {};
      return isDeferred && expression.tree.kind === 'xpath' ? xpath`(${expression})` : expression;
    }
    case 'url':
      return lookup('query', name);
    case 'env':
      scope.translation.settings.noteIfSecret(name);
      return lookup('env', name);
    case 'system':
    case 'registry': {
      const { writes } = scope.translation.usage;
      const isWritten = writes.mayWrite(scopeName, name);
      const initial = (scopeName === 'system' ? systemValue : registryValue)(name, tag, scope, isWritten);
      return isWritten ? recalled(literal(rememberedName(scopeName, name)), initial ?? EMPTY, scope) : initial;
    }
    case 'file':
    case 'config':
      return setting(scopeName, name, tag, scope);
    case 'vault':
      return lookup('env', scope.translation.settings.need('secret', name, tag.location).variable);
    case 'SYSTEM_DATE':
      return formattedDate(name);
    default:
      return undefined;
  }
}

/** The bridge adds its own hop to these lists before any step runs, and WSO2 does not. */
const FORWARDING_LISTS = /^(x-forwarded-(for|port|proto)|via)$/i;

function headerLookup(name: string, scope: Scope): Expression {
  const header = lookup('header', name);
  const hasOwnHop = FORWARDING_LISTS.test(name) && scope.isAsHttpCallerSent(name);
  return hasOwnHop ? xpath`replace(${header}, ',?[^,]*$', '')` : header;
}

/** The URL up to its REST_URL_POSTFIX, or only the origin where a proxy's request has no such postfix. */
const servicePrefix = ({ builtIn }: Scope) =>
  builtIn.has('proxy.name')
    ? xpath`concat($request.origin, substring-before($request.url, $request.urlSuffix))`
    : xpath`concat($request.origin, substring($request.url, 1, 1))`;

/** The value that a system property has until a mediator writes it. */
export function systemValue(name: string, tag: Tag, scope: Scope, isWritten = false): Expression {
  const { server, settings } = scope.translation;
  const known = server.system.get(name);
  if (known !== undefined) return literal(known);
  const fixed = JAVA_SYSTEM.get(name);
  return (
    fixed ?? (isWritten ? lookup('env', settings.find('system', name).variable) : setting('system', name, tag, scope))
  );
}

/** The value from a file, or else the environment variable that stands for it. */
function setting(kind: Kind, name: string, tag: Tag, { translation: { settings, report } }: Scope): Expression {
  const found = settings.find(kind, name);
  if (found.value === undefined)
    report.note(tag.location, `${name} is empty unless the environment variable ${found.variable} is set`);
  const spelled = settings.spelled(found);
  return spelled === undefined ? lookup('env', found.variable) : literal(spelled);
}

/** A resource, or with `key@name` one of its properties. */
function registryValue(written: string, tag: Tag, scope: Scope, isWritten: boolean): Expression | undefined {
  const { project, report } = scope.translation;
  const [key = '', name] = written.split('@');
  const resource = project.resource(key, tag);
  if (!resource && isWritten) return EMPTY;
  // Where the project lacks the whole collection, the server's own registry may well have had the resource.
  const collection = canonicalKey(key).replace(/[^/]*$/, '');
  if (!resource && !project.registry.keys.some((one) => one.startsWith(collection))) return undefined;
  if (!resource) report.note(tag.location, `the registry has no ${key}, so it is empty`);
  return literal(
    !resource ? '' : name === undefined ? resource.text : (project.resourceProperty(key, name, tag) ?? ''),
  );
}

const ownProperty = (own: string, name: string, { translation }: Scope) =>
  translation.usage.properties.has(name) && !NOT_READABLE.test(name) ? variableReference(own, translation) : undefined;

function builtInProperty(name: string, { builtIn, isInFault, translation }: Scope): Expression | undefined {
  if (name.startsWith('query.param.')) return lookup('query', name.slice(12));
  if (name === 'ERROR_DETAIL' && isInFault && translation.usage.hasScripts)
    return orElse(variable(SCRIPT_ERROR), lookup('fault', 'message'));
  return builtIn.get(name) ?? DEFAULT_SCOPE.get(name);
}

function defaultProperty(name: string, tag: Tag, scope: Scope): Expression | undefined {
  const { project, report, usage } = scope.translation;
  if (name === 'ERROR_CODE') scope.readsErrorCode = true;
  if (/^SERVER_(IP|HOST)$/.test(name) && !usage.properties.has(name)) return setting('system', name, tag, scope);
  if (name === 'OperationName') return scope.operationName();
  if (name === 'SYSTEM_DATE') return formattedDate('M/d/yy, h:mm a');

  if (NOT_READABLE.test(name) && !name.startsWith('JMS_')) return undefined;
  const known = builtInProperty(name, scope);
  const own = variableReference(variableName(name), scope.translation);
  if (known && readsSoapHeader(known)) scope.translation.readsPayload = true;
  if (known) return usage.properties.has(name) ? orElse(own, known) : known;
  if (!usage.properties.has(name) && name !== 'ERROR_CODE') {
    const entry = project.named('localEntry', name) && project.resource(name, tag)?.text;
    if (entry !== undefined) return literal(entry);
    if (!scope.builtIn.has(PROCESSOR_NAME) && !usage.setsAnyProperty) {
      report.note(tag.location, `nothing sets the property ${name}, so it is empty`);
      scope.translation.neverSet.add(variableName(name));
    }
    if (usage.variables.has(name)) return variableReference(renamedProperty(name), scope.translation);
  }
  return own;
}

/** What a run of each letter means in SimpleDateFormat, however long it is. */
const SIMPLE_DATE_RUNS: Record<string, string> = { S: 'SSS', Z: 'Z', G: 'G', M: 'MMMM', E: 'EEEE' };

/** Undefined for a pattern with a letter that is not known. */
function formattedDate(written: string): Expression | undefined {
  const pattern = written.replace(/'[^']*'|S+|Z+|G+|M{5,}|E{5,}/g, (part) => SIMPLE_DATE_RUNS[part.charAt(0)] ?? part);
  const isKnown = formatDate(0, pattern) !== undefined && !pattern.replace(/'[^']*'/g, '').includes('u');
  return isKnown ? xpath`format-date($system.millis, ${pattern})` : undefined;
}
