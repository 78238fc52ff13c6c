import type { HttpTarget } from '../../config/schema/http-endpoints.js';
import type { Fault } from '../../proxy/fault.js';
import type { Handler, Layer } from '../../proxy/handler.js';
import { BackendPool } from './backend-pool.js';
import { hasBody } from './body.js';
import type { CallServer } from './inbound.js';
import { Relay } from './relay.js';
import { uploaderFor } from './uploader.js';

export interface PassThroughParts {
  readonly maxBody: number;
  /** Sees a request with no body, and a reply with only a status. It may repeat the call. */
  readonly layer: Layer;
}

const NO_BODY = Buffer.alloc(0);
/** A request up to this size is read whole, which costs half as much as streaming it. */
const SMALL_REQUEST = 262_144;
const keepsAll = () => false;

/** HTTP to HTTP with the response streamed, and a large or chunked request too. Both bodies pass as they came. */
export function passThrough(target: HttpTarget, { maxBody, layer }: PassThroughParts) {
  const pool = new BackendPool(target);
  let uploader: ReturnType<typeof uploaderFor> | undefined;

  const serve: CallServer = async (call, reader) => {
    const { request, http, exchange } = call;
    const { 'content-length': declared, 'content-encoding': encoding } = request.headers;
    const isStreamed = hasBody(request) && !request.readableEnded && !(Number(declared) <= SMALL_REQUEST);
    const body = isStreamed || !hasBody(request) ? NO_BODY : await reader.bytes();
    const relay = new Relay(call);
    let whole!: Promise<void>;
    let lastFault: Fault | undefined;
    const attempt: Handler = async (head) => {
      // What has been taken of a streamed body cannot be sent again.
      if (isStreamed && request.readableDidRead && lastFault) throw lastFault;
      const headers = pool.backend.headersFor(head, keepsAll);
      if (encoding) headers.push('Content-Encoding', encoding);
      whole = isStreamed
        ? (uploader ??= uploaderFor(target, maxBody)).upload(call, pool.backend.pathFor(http), headers, relay)
        : pool.call({ ...head, body }, headers, exchange, relay);
      const failure = whole.then(
        () => relay.started,
        (fault: Fault) => Promise.reject((lastFault = fault)),
      );
      return [{ body: NO_BODY, kind: 'bytes', headers: {}, status: await Promise.race([relay.started, failure]) }];
    };
    await layer(attempt)(reader.head(), exchange);
    await relay.follow(whole);
  };
  return { serve, close: () => (uploader?.close(), pool.close()) };
}
