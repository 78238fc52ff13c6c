// The handler of an HTTP target, for a proxy that needs requests and replies whole.
import { decompress } from '../../../formats/compression.js';
import { asDeclared } from '../../../formats/text.js';
import { BodyStart } from '../../../proxy/error-replies.js';
import type { Exchange } from '../../../proxy/exchange.js';
import { Fault } from '../../../proxy/fault.js';
import type { Handler } from '../../../proxy/handler.js';
import { aMoment, type Lease } from '../../../proxy/memory/budget.js';
import { headerOf, type Headers, type Message, type Payload } from '../../../proxy/message.js';
import { ACCEPTED, answeredWith } from '../../../proxy/outcome.js';
import { NOTE_NAMES } from '../../../proxy/stored-notes.js';
import type { ResponseSink, ResponseControl } from './backend-client.js';
import { Backend, statusFault, type HttpLink } from './backend.js';
import { BodyBuffer } from '../body.js';
import { replyFrom } from './error-start.js';
import { headerIn, readHeaders, statedLength } from '../headers.js';
import type { Relocated } from './locations.js';

/** How long a reply waits at its backend for room in the memory budget. */
const LONGEST_WAIT_FOR_ROOM = 2000;

/** The backend is not asked to compress its reply, since that may go onto a queue as text. */
const isLeftOut = (name: string) => name === 'accept-encoding';

/** Calls an HTTP backend with the whole request, and returns its whole response. */
export function httpOutbound(link: HttpLink, maxBody: number): { handler: Handler; close: () => Promise<void> } {
  const { target, tokens } = link;
  const backend = new Backend(link);
  const client = link.openClient(backend.origin);
  const send: Handler = async (request, exchange) => {
    const isOneWay = target.oneWay || exchange.oneWay;
    const response = new WholeResponse(exchange, isOneWay ? undefined : maxBody);
    const head = backend.headOf(request, isLeftOut);
    exchange.recording?.addHttpRequest(head, request);
    await client.send(head, request.body, exchange, response);
    if (!isOneWay) {
      const reply = await response.asReply(maxBody, request, backend.relocated(response.rawHeaders, request));
      return answeredWith(reply, response.status < 400 ? undefined : { reply, request });
    }
    const fault = statusFault(response.status, headerIn(response.rawHeaders, 'retry-after'));
    if (!fault) return ACCEPTED;
    throw fault.with({ errorReply: response.excerpt && { reply: replyFrom(response, response.excerpt), request } });
  };
  const handler: Handler = tokens
    ? (request, exchange) => tokens.authorize(request, exchange, (withToken) => send(withToken, exchange))
    : send;
  return { handler, close: () => client.close() };
}

/** The names of the headers in which a reply says the same as its request. */
function repeatedIn(reply: Headers, request: Headers): string[] {
  const isRepeated = (name: string) => !/^x-request-id$/i.test(name) && headerOf(request, name) === String(reply[name]);
  return Object.keys(reply).filter(isRepeated);
}

/** Whether a queue, which carries text as UTF-8 with no byte order mark, would not leave these bytes as they are. */
function changesAsText(payload: Payload): boolean {
  try {
    return !asDeclared(payload).body.equals(payload.body);
  } catch {
    return true;
  }
}

/** Gathers a response within the memory budget. With no `maxBody`, its body is read and thrown away. */
class WholeResponse implements ResponseSink {
  status = 0;
  rawHeaders: string[] = [];
  /** The start of an error's body that is thrown away. */
  excerpt: BodyStart | undefined;
  #body!: BodyBuffer;
  #control!: ResponseControl;

  constructor(
    private readonly exchange: Exchange,
    private readonly maxBody: number | undefined,
  ) {}

  start(status: number, rawHeaders: string[], control: ResponseControl): void {
    this.status = status;
    this.rawHeaders = rawHeaders;
    this.#control = control;
    if (status >= 300 && this.maxBody === undefined) this.excerpt = new BodyStart();
    this.#body = new BodyBuffer(Number(headerIn(rawHeaders, 'content-length') ?? 0), this.exchange.memory);
  }

  write(chunk: Buffer): boolean {
    const { maxBody, exchange } = this;
    const room = this.#body.roomFor(chunk);
    this.excerpt?.add(chunk);
    if (maxBody === undefined) return true;
    if (this.#body.length + Math.max(room, chunk.length) > maxBody) {
      this.#control.fail(new Fault('bad-reply', 'sent', `the reply is over the limit of ${maxBody} bytes`));
      return true;
    }
    const { memory } = exchange;
    const wasRoom = room === 0 || !memory || memory.hasRoomForReply(room);
    this.#body.add(chunk);
    if (wasRoom) memory?.add(room);
    else void this.#waitForRoom(memory, room);
    return wasRoom;
  }

  async #waitForRoom(memory: Lease, bytes: number): Promise<void> {
    const giveUpAt = performance.now() + LONGEST_WAIT_FOR_ROOM;
    while (!memory.hasRoomForReply(bytes)) {
      if (this.exchange.aborted || performance.now() > giveUpAt) return this.#control.fail(memory.full(bytes, 'sent'));
      await aMoment();
    }
    memory.add(bytes);
    this.#control.resume();
  }

  async asReply(maxBody: number, request: Message, relocated: Relocated): Promise<Message> {
    const { status } = this;
    const { rawHeaders } = relocated;
    const body = this.#body.take();
    // A range of a compressed body cannot be decompressed, so it keeps its label.
    const encoding = headerIn(rawHeaders, 'content-encoding');
    const contentEncoding = status === 206 ? undefined : encoding;
    const hopHeaders: string[] = [];
    const isDropped = (name: string) => (name === 'content-encoding' && status !== 206) || NOTE_NAMES.has(name);
    const headers = readHeaders(rawHeaders, isDropped, hopHeaders);
    let { notes } = relocated;
    const length = request.http?.method === 'HEAD' && encoding === undefined && statedLength(status, rawHeaders);
    if (length) notes = { ...notes, headLength: length };
    const isForHttpCallerBeyondQueue = Boolean(request.jms?.received && request.http?.path);
    const repeated = isForHttpCallerBeyondQueue ? repeatedIn(headers, request.headers) : [];
    if (repeated.length > 0) notes = { ...notes, repeatedHeaders: repeated };
    try {
      const plain =
        contentEncoding === undefined ? body : await decompress(body, contentEncoding, maxBody, this.exchange.memory);
      const contentType = headerIn(rawHeaders, 'content-type');
      const isDownload = isForHttpCallerBeyondQueue && request.http?.method === 'GET';
      if (isDownload && changesAsText({ body: plain, kind: 'bytes', contentType }))
        notes = { ...notes, keepsBytes: true };
      return { body: plain, kind: 'bytes', contentType, headers, hopHeaders, status, notes };
    } catch (error) {
      const fault = Fault.from(error);
      throw fault.kind === 'overloaded' ? fault.after('sent') : new Fault('bad-reply', 'sent', fault.message);
    }
  }
}
