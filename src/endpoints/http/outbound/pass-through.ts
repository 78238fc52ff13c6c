// Serves a plain HTTP-to-HTTP proxy, which streams bodies and does not hold them.
import { Fault } from '../../../proxy/fault.js';
import type { Handler, Layer } from '../../../proxy/handler.js';
import type { Message } from '../../../proxy/message.js';
import { answeredWith, type Outcome } from '../../../proxy/outcome.js';
import type { ResponseSink } from './backend-client.js';
import { Backend, type HttpLink } from './backend.js';
import { hasBody } from '../body.js';
import { streamedError } from './error-start.js';
import type { CallServer } from '../inbound/http-inbound.js';
import { Relay } from './relay.js';

export interface PassThroughParts {
  readonly maxBody: number;
  /** Sees a request with no body, and a reply with only a status. It may repeat the call. */
  readonly layer: Layer;
}

const NO_BODY = Buffer.alloc(0);
/** A request up to this size is read whole, which costs half as much as streaming it. */
const SMALL_REQUEST = 262_144;
const dropsNone = () => false;

/** HTTP to HTTP with the response streamed, and a large or chunked request too. Both bodies pass as they came. */
export function passThrough(link: HttpLink, { maxBody, layer }: PassThroughParts) {
  const { target, tokens } = link;
  const backend = new Backend(link);
  const client = link.openClient(backend.origin);
  // A request that may be sent again with a new token must be kept, and one that is signed must be read first.
  const mayStream = !tokens && !target.sign && backend.origin !== undefined;

  const serve: CallServer = async (call, reader) => {
    const { request, exchange } = call;
    const { 'content-length': declared, 'content-encoding': encoding } = request.headers;
    const isWorthStreaming = declared === undefined ? target.chunked : Number(declared) > SMALL_REQUEST;
    const isStreamed = mayStream && isWorthStreaming && hasBody(request) && !request.readableEnded;
    const upload = isStreamed ? client.uploadOf(call, maxBody) : undefined;
    const body = isStreamed || !hasBody(request) ? NO_BODY : await reader.bytes();
    let lastRequest = reader.head();
    const relay = new Relay(call, (raw) => backend.relocated(raw, lastRequest));
    let wholeResponse!: Promise<void>;
    let lastFault: Fault | undefined;
    const send = async (message: Message, isLast: boolean): Promise<Outcome> => {
      // What has been taken of a streamed body cannot be sent again.
      if (upload?.hasBegun() && lastFault) throw lastFault;
      lastRequest = message;
      const head = backend.headOf(message, dropsNone);
      if (encoding) head.headers.push('Content-Encoding', encoding);
      exchange.recording?.addStreamedRequest(head);
      const sink = isLast ? relay : holdingBack401(relay);
      wholeResponse = upload ? upload.send(head, sink) : client.send(head, body, exchange, sink);
      const failure = wholeResponse.then(
        () => relay.started,
        (fault: Fault) => Promise.reject((lastFault = fault)),
      );
      const status = await Promise.race([relay.started, failure]);
      const errorReply = relay.error && { reply: await streamedError(relay.error, wholeResponse), request: message };
      // The call lasts until its body has passed. An error is a failure already, and is reported without waiting.
      if (!errorReply) await relay.follow(wholeResponse);
      return answeredWith({ body: NO_BODY, kind: 'bytes', headers: {}, status }, errorReply);
    };
    const attempt: Handler = tokens
      ? (message) => tokens.authorize(message, exchange, send)
      : (message) => send(message, true);
    call.isReported = true;
    await layer(attempt)(lastRequest, exchange);
    if (relay.error) await relay.follow(wholeResponse);
  };
  return { serve, close: () => client.close() };
}

/** Ends a call at a 401, of which the caller sees nothing, and passes any other response on. */
function holdingBack401(relay: Relay): ResponseSink {
  let isHeld = false;
  return {
    start(status, rawHeaders, control) {
      isHeld = status === 401;
      if (isHeld) control.fail(new Fault('refused', 'sent', 'the backend answered 401').with({ backendStatus: 401 }));
      else relay.start(status, rawHeaders, control);
    },
    write: (chunk) => isHeld || relay.write(chunk),
  };
}
