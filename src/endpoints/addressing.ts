// WS-Addressing. A caller that gives its request a MessageID takes only a reply whose RelatesTo repeats it.
import { Multipart } from '../formats/multipart.js';
import { headOf, mayMention, type StartTag } from '../formats/start-tags.js';
import { Fault } from '../proxy/fault.js';
import type { Message, Payload } from '../proxy/message.js';
import { isRelated, rootOf } from '../formats/mime-parts.js';
import { envelopeVersion, isSoapFault } from '../formats/soap.js';
import { asText } from '../formats/text.js';
import { nameOf, outlineOf, VERSIONS, type Block } from './addressing-headers.js';

/** The addresses that mean "on this connection", and the one that means "nowhere". */
const NO_OTHER_ADDRESS =
  /^http:\/\/(www\.w3\.org|schemas\.xmlsoap\.org|docs\.oasis-open\.org)\/[^?]*\/(anonymous|none)(\?|$)/;

/** What a reply needs of its request. The id and the action are escaped for XML. */
export interface Addressing {
  readonly namespace: string;
  readonly messageId: string;
  readonly action: string | undefined;
  /** `ReplyTo` or `FaultTo`, if that asks for the answer at an address of its own. */
  readonly redirectingHeader: string | undefined;
}

/** Undefined unless the request is SOAP with a MessageID. It may be only the start of one. */
export function addressingOf(request: Pick<Payload, 'body' | 'contentType'>): Addressing | undefined {
  const { body } = rootOf(request);
  if (!mayMention(body, 'MessageID') || !envelopeVersion(body)) return undefined;
  const blocks = outlineOf(headOf(body))?.blocks ?? [];
  const id = blocks.find(({ localName }) => localName === 'MessageID');
  const action = blocks.find(({ localName }) => localName === 'Action')?.text;
  const redirectingHeader = blocks.find(redirectsAnswer)?.localName;
  return id?.text ? { namespace: id.namespace, messageId: id.text, action, redirectingHeader } : undefined;
}

function redirectsAnswer({ localName, address }: Block): boolean {
  if (localName !== 'ReplyTo' && localName !== 'FaultTo') return false;
  return address ? !NO_OTHER_ADDRESS.test(address) : false;
}

/** Throws WS-Addressing's own fault for a caller that wants its answer anywhere but on its connection. */
export function assertAnswersInPlace({ namespace, redirectingHeader }: Addressing): void {
  if (!redirectingHeader) return;
  const detail = `this service answers only on the caller's connection, so ${redirectingHeader} must be anonymous or absent`;
  const soapCode = `{${namespace}}${VERSIONS.get(namespace)?.badAddressCode}`;
  throw new Fault('bad-request', 'not-sent', detail).with({ soapCode });
}

/**
 * A SOAP reply with the RelatesTo and an Action for its caller. One that has them, and any other reply, is unchanged.
 */
export function addressedTo(caller: Addressing | undefined, reply: Message): Message {
  const root = caller && rootOf(reply);
  if (!caller || !root || !envelopeVersion(root.body)) return reply;
  try {
    const isWide = root.body.subarray(0, 4).includes(0);
    const plain = isWide ? asText({ ...root, kind: 'bytes' }) : root;
    const body = withAddressing(caller, plain.body);
    if (!body) return reply;
    if (!isRelated(reply.contentType)) return { ...reply, kind: plain.kind, contentType: plain.contentType, body };
    const whole = new Multipart(reply);
    return whole.main ? { ...reply, ...whole.replacing(whole.main, { ...plain, body }) } : reply;
  } catch {
    // A malformed reply goes on as it is, and its caller says what is wrong with it.
    return reply;
  }
}

/** The envelope with new header blocks, or undefined if it needs none. A signature of the rest still holds. */
function withAddressing({ namespace, messageId, action }: Addressing, envelope: Buffer): Buffer | undefined {
  const xml = envelope.toString('latin1');
  const outline = outlineOf(xml);
  if (!outline?.body) return undefined;
  const { header, body, blocks } = outline;
  const holding = (name: string, text: string) => blocks.some((one) => one.localName === name && one.text === text);
  if (holding('RelatesTo', messageId)) return undefined;
  // A reply that was made from the request has the request's blocks, and none of them is true of it.
  const isCopy = holding('MessageID', messageId);
  const stale = blocks.filter((one) => isCopy || (one.localName === 'RelatesTo' && isForReply(one)));
  const element = (name: string, text = '') => `<wsa:${name} xmlns:wsa="${namespace}">${text}</wsa:${name}>`;
  const hasAction = !isCopy && blocks.some(({ localName }) => localName === 'Action');
  const ownAction = isSoapFault(envelope)
    ? VERSIONS.get(namespace)?.faultAction
    : `${action?.replace(/Request$/, '') ?? 'urn:'}Response`;
  const added = (hasAction ? '' : element('Action', ownAction)) + element('RelatesTo', messageId);

  const name = header ? nameOf(header) : nameOf(outline.envelope).replace(/Envelope$/, 'Header');
  const isOpen = header && !header.source.endsWith('/>');
  let at = header ? header.offset + header.source.length : body.offset;
  let head = isOpen
    ? xml.slice(0, at) + added
    : `${xml.slice(0, header?.offset ?? at)}${header?.source.replace(/\/>$/, '>') ?? `<${name}>`}${added}</${name}>`;
  for (const { offset, end } of stale) {
    head += xml.slice(at, offset);
    at = end;
  }
  return Buffer.concat([Buffer.from(head, 'latin1'), envelope.subarray(at)]);
}

const isForReply = ({ source }: StartTag) => !/\sRelationshipType\s*=/.test(source) || /[/:]reply["']/i.test(source);
