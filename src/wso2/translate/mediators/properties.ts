// The property, propertyGroup, variable and header mediators, and the properties that change how a message is sent.
import { escapeXml } from '../../../formats/xml-text.js';
import { isHopByHop } from '../../../proxy/end-to-end.js';
import { COMPUTED_TO, TO_VARIABLE } from '../endpoints/sending.js';
import { template } from '../expressions/expression.js';
import { attributeExpression } from '../expressions/index.js';
import { change, type Mediator, type State } from '../flow.js';
import { nameOfVariable, propertyVariable } from '../lookups.js';
import { isSharedScope } from '../shared-scopes.js';
import type { JmsOptions } from '../transports/jms.js';
import { computeType } from './formatting.js';
import { remember, setByComputedName, type Setting } from './named-values.js';
import { suffixStep, textOf, valueOf } from './values.js';

type Effect = (setting: Setting) => void;

/** The value of a property that decides how a message is sent, and so must be known when the file is read. */
function fixed({ tag, name, value }: Setting): string | undefined {
  if (tag.attribute('expression'))
    tag.refuse(`${name} must have a fixed value; set it in the branches of a filter or a switch`);
  return textOf(value)?.trim();
}

const isOn = (setting: Setting) => fixed(setting)?.toLowerCase() === 'true';

const flag =
  (key: keyof State): Effect =>
  (setting) =>
    change(setting.end, { [key]: isOn(setting) });

const setJms = ({ end }: Setting, options: JmsOptions) => change(end, { jms: { ...end.state.jms, ...options } });

const jmsOption =
  (key: keyof JmsOptions): Effect =>
  (setting) =>
    setJms(setting, { [key]: fixed(setting) });

const setDetail = ({ tag, end, flow, value }: Setting, detail: string, to = value) =>
  flow.emit(end, tag, { set: { [detail]: to ?? '' } });

const detail =
  (key: string): Effect =>
  (setting) =>
    setDetail(setting, key);

const noEffect = ({ tag, flow, name }: Setting, why = '') =>
  flow.translation.report.note(tag.location, `${name} has no effect here${why}`);

const contentType: Effect = (setting) => {
  if (setting.tag.attribute('expression')) setDetail(setting, 'contentType');
  else change(setting.end, { contentType: fixed(setting) });
};

/** A reply has its length once any step has run on it. */
const unchunked: Effect = (setting) => {
  const { tag, end, name } = setting;
  if (end.state.phase === 'request' && !tag.attribute('expression')) change(end, { isUnchunked: isOn(setting) });
  else assign(`axis2.${name}`, setting);
};

const JMS_EFFECTS: Record<string, Effect> = {
  JMS_COORELATION_ID(setting) {
    setDetail(setting, 'correlationId');
    // The bridge's own id serves for an id that is only meant to be unique, and lets instances share a reply queue.
    const { value } = setting;
    const isOwnId = typeof value === 'object' && value.sole?.nameIn('request') === 'id';
    setJms(setting, { passesCorrelationId: (value !== undefined && !isOwnId) || undefined });
  },
  JMS_PRIORITY: detail('priority'),
  JMS_TYPE: detail('type'),
  JMS_MESSAGE_DELAY: detail('delay'),
  JMS_TIME_TO_LIVE(setting) {
    setDetail(setting, 'timeToLive');
    setting.flow.translation.report.note(
      setting.tag.location,
      'JMS_TIME_TO_LIVE applies to OUT_ONLY messages; other requests expire when their caller stops waiting',
    );
  },
  JMS_DELIVERY_MODE(setting) {
    const mode = fixed(setting);
    if (mode !== undefined && !/^([12]|(NON_?)?PERSISTENT)$/i.test(mode))
      setting.tag.refuse('JMS_DELIVERY_MODE must be 1 or 2');
    setDetail(setting, 'persistent', mode === undefined ? mode : /^(2|PERSISTENT)$/i.test(mode));
  },
  JMS_MESSAGE_TYPE(setting) {
    const type = fixed(setting);
    if (type && !/^JMS_(BYTE|TEXT)_MESSAGE$/.test(type))
      setting.tag.refuse('JMS_MESSAGE_TYPE must be JMS_TEXT_MESSAGE or JMS_BYTE_MESSAGE');
    setJms(setting, { body: type === undefined ? undefined : type.includes('BYTE') ? 'bytes' : 'text' });
  },
  JMS_REPLY_TO: jmsOption('replyTo'),
  JMS_REPLY_TO_TYPE: jmsOption('replyToType'),
  JMS_WAIT_REPLY: jmsOption('waitForReply'),
};

const EFFECTS: Record<string, Record<string, Effect>> = {
  default: {
    OUT_ONLY: flag('oneWay'),
    RESPONSE: flag('isResponse'),
    SET_ROLLBACK_ONLY: flag('rollsBack'),
  },
  transport: JMS_EFFECTS,
  axis2: {
    ...JMS_EFFECTS,
    'transport.jms.ContentTypeProperty': jmsOption('contentTypeProperty'),
    SET_ROLLBACK_ONLY: flag('rollsBack'),
    ContentType: contentType,
    'rabbitmq.message.correlation.id': JMS_EFFECTS.JMS_COORELATION_ID as Effect,
    'rabbitmq.message.priority': detail('priority'),
    'rabbitmq.message.expiration': detail('timeToLive'),
    RABBITMQ_WAIT_REPLY: jmsOption('waitForReply'),
    SET_REQUEUE_ON_ROLLBACK: flag('rollsBack'),
    DISABLE_CHUNKING: unchunked,
    'FORCE_HTTP_1.0': unchunked,
    FORCE_HTTP_CONTENT_LENGTH: unchunked,
    ClientApiNonBlocking: (setting) => change(setting.end, { readsErrorPages: !isOn(setting) }),
    'non.error.http.status.codes': (setting) => change(setting.end, { acceptedStatuses: fixed(setting) }),
    HTTP_METHOD(setting) {
      const method = setting.value ?? template('POST');
      setDetail(setting, 'method', method);
      change(setting.end, { hasMethod: !setting.flow.source.isHttp, isRest: textOf(method) !== 'POST' });
    },
    FORCE_SC_ACCEPTED: (setting) => change(setting.end, { isAccepted: isOn(setting) && setting.flow.source.isHttp }),
    HTTP_SC(setting) {
      const { end, value } = setting;
      setDetail(setting, 'status', /^\d+$/.test(textOf(value) ?? '') ? Number(textOf(value)) : value);
      change(end, { hasStatus: end.state.phase === 'fault' });
    },
    REST_URL_POSTFIX(setting) {
      setting.flow.emit(setting.end, setting.tag, suffixStep(setting.value ?? ''));
      change(setting.end, { suffix: setting.value && textOf(setting.value) !== '' ? 'given' : 'empty' });
    },
    TRANSPORT_HEADERS({ tag, end, flow, value }) {
      if (value !== undefined) tag.refuse('TRANSPORT_HEADERS can only be removed; set each header by itself');
      // Synapse keeps the action apart from the headers.
      flow.emit(end, tag, { keepHeaders: end.state.phase === 'request' ? ['SOAPAction'] : [] });
    },
    messageType(setting) {
      const { tag, end, flow, value } = setting;
      if (typeof value === 'object' && tag.attribute('expression')) computeType(value, tag, end, flow);
      else change(end, { messageType: fixed(setting) });
    },
    NO_ENTITY_BODY(setting) {
      if (!isOn(setting)) return;
      setting.flow.emit(setting.end, setting.tag, { payload: '' });
      change(setting.end, { messageType: undefined });
    },
  },
};

/** Properties that tune the server's own transports. */
const TUNING =
  /^(DISABLE_CHUNKING|FORCE_HTTP_(1\.0|CONTENT_LENGTH)|COPY_CONTENT_LENGTH_FROM_INCOMING|NO_KEEPALIVE|POST_TO_URI|FORCE_POST_PUT_NOBODY|HTTP_SC_DESC|EXCESS_TRANSPORT_HEADERS|setCharacterEncoding|preserveProcessedHeaders|PRESERVE_WS_ADDRESSING|disableAddressingForOutMessages)$/;

function setHeader(setting: Setting): void {
  const { tag, end, flow, name, value } = setting;
  if (name.toLowerCase() === 'content-type' && value !== undefined) contentType(setting);
  else if (isHopByHop(name.toLowerCase()) || name.startsWith('JMS_')) noEffect(setting, ': the bridge sets it itself');
  else flow.emit(end, tag, value === undefined ? { removeHeader: name } : { setHeader: { [name]: value } });
}

/** Properties that are acted on when the file is read, and kept only if an expression reads them. */
const FLAGS = /^(OUT_ONLY|RESPONSE|SET_ROLLBACK_ONLY|FORCE_SC_ACCEPTED|NO_ENTITY_BODY)$/;

const assign = (variable: string, { tag, end, flow, value }: Setting) =>
  flow.emit(end, tag, value === undefined ? { removeVariable: variable } : { setVariable: { [variable]: value } });

function apply(scope: string, setting: Setting): void {
  const { tag, flow, name } = setting;
  const effects = Object.hasOwn(EFFECTS, scope) ? EFFECTS[scope] : undefined;
  const variable = propertyVariable(scope, name);
  if (effects && Object.hasOwn(effects, name)) {
    if (FLAGS.test(name) && flow.translation.usage.words.has(name)) assign(variable, setting);
    return effects[name]?.(setting);
  }
  if (scope === 'trace' || scope === 'analytics') return noEffect(setting);
  if (scope === 'transport') return setHeader(setting);
  if (!/^(default|axis2|axis2-client|operation)$/.test(scope))
    tag.refuse(`the scope "${scope}" is not supported; use the default scope`);
  if (/^(enable(MTOM|SwA)|transport\.jms\.TransactionCommand)$/.test(name))
    tag.refuse(`${name} is not supported; remove it, or leave this service on WSO2`);
  if (TUNING.test(name) || (scope === 'axis2' && name.startsWith('JMS_'))) return noEffect(setting);
  if (scope.startsWith('axis2')) noEffect(setting, ', but for expressions that read it');
  assign(variable, setting);
}

const property: Mediator = (tag, end, flow) => {
  const scope = tag.attribute('scope')?.toLowerCase().replace('synapse', 'default') ?? 'default';
  const name = tag.required('name');
  const computed = name.startsWith('{') ? attributeExpression(name, tag, flow) : undefined;
  const setting = { tag, end, flow, name, value: valueOf(tag, flow) };
  if (isSharedScope(scope)) remember(scope, setting, computed);
  else if (computed) setByComputedName(scope, setting, computed);
  else apply(scope, setting);
};

const header: Mediator = (tag, end, flow) => {
  const scope = tag.attribute('scope') ?? 'default';
  if (tag.children.length > 0) {
    tag.attribute('name');
    return flow.emit(end, tag, { addSoapHeader: template(tag.innerXml()) });
  }
  const setting = { tag, end, flow, name: tag.required('name'), value: valueOf(tag, flow) };
  const { name, value } = setting;
  if (scope === 'transport') return apply(scope, setting);
  if (name === 'Action') return setDetail(setting, 'soapAction');
  if (name === 'To') {
    const expression = tag.attribute('expression');
    // With no WS-Addressing, ReplyTo and FaultTo are the caller.
    if (value === undefined || /^get-property\('(Reply|Fault)To'\)$/.test(expression ?? ''))
      return change(end, { to: undefined, isResponse: true });
    if (expression) assign(TO_VARIABLE, setting);
    return change(end, { to: expression ? COMPUTED_TO : tag.required('value') });
  }
  if (/^(From|ReplyTo|FaultTo|MessageID|RelatesTo)$/.test(name))
    return noEffect(setting, ': there is no WS-Addressing');
  const [prefix = '', localName] = name.split(':');
  const namespace =
    (localName && tag.namespaceOf(prefix)) ??
    tag.refuse(`the SOAP header ${name} needs a declared prefix; for an HTTP header, add scope="transport"`);
  if (value === undefined) return flow.emit(end, tag, { removeSoapHeader: `{${namespace}}${localName}` });
  const content = typeof value === 'object' && tag.attribute('expression') ? value : escapeXml(tag.raw('value') ?? '');
  flow.emit(end, tag, {
    addSoapHeader: template(`<${name} xmlns:${prefix}="${escapeXml(namespace)}">`, content, `</${name}>`),
  });
};

export const PROPERTY_MEDIATORS: Record<string, Mediator> = {
  property,
  header,
  variable(tag, end, flow) {
    const name = tag.required('name');
    assign(nameOfVariable(name, flow.translation), { tag, end, flow, name, value: valueOf(tag, flow) });
  },
  propertyGroup: (tag, end, flow) => flow.run(tag, end),
};
