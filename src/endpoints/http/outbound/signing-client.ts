// Signs each request to a target that has `sign`.
import { SIGNATURE_HEADERS } from '../../../config/logins.js';
import type { HttpTarget } from '../../../config/schema/http-endpoints.js';
import type { Signing } from '../../../config/schema/security.js';
import type { Exchange } from '../../../proxy/exchange.js';
import { headerOf } from '../../../proxy/message.js';
import { headerIn } from '../headers.js';
import { signatureHeaders } from '../signatures.js';
import type { BackendClient, RequestHead, ResponseSink, Upload } from './backend-client.js';
import { takeWebhookId } from './webhook-ids.js';

/** It is the last to see a request, so it signs the bytes that are sent, and each attempt has its own timestamp. */
export class SigningClient implements BackendClient {
  /** The target's own `headers` give the `webhook-id`. */
  readonly #namesId: boolean;

  constructor(
    private readonly client: BackendClient,
    private readonly signing: Signing,
    { headers }: HttpTarget,
  ) {
    this.#namesId = headerOf(headers, 'webhook-id') !== undefined;
  }

  async send(head: RequestHead, body: Buffer, exchange: Exchange, sink: ResponseSink): Promise<void> {
    const sendAs = (id: string, to: ResponseSink) => {
      exchange.recording?.addLine('note', `signed in the ${this.signing.form} form${id && `, with webhook-id ${id}`}`);
      return this.client.send(this.#signed(head, id, body), body, exchange, to);
    };
    if (this.signing.form !== 'standard') return sendAs('', sink);
    const named = this.#namesId && headerIn(head.headers, 'webhook-id');
    if (named) return sendAs(named, sink);

    const { id, giveBack } = takeWebhookId(head, body, exchange);
    let isAccepted = false;
    try {
      await sendAs(id, {
        start(status, rawHeaders, control) {
          isAccepted = status < 300;
          sink.start(status, rawHeaders, control);
        },
        write: (chunk) => sink.write(chunk),
      });
    } catch (error) {
      isAccepted = false;
      throw error;
    } finally {
      if (!isAccepted) giveBack();
    }
  }

  uploadOf(): Upload {
    throw new Error('a signature goes before its body, so a signed request cannot be streamed');
  }

  close(): Promise<void> {
    return this.client.close();
  }

  /** The head with our signature in place of any that the caller sent. */
  #signed(head: RequestHead, id: string, body: Buffer): RequestHead {
    const own = Object.entries(signatureHeaders(this.signing, id, body));
    const replaced = new Set([...SIGNATURE_HEADERS[this.signing.form], ...own.map(([name]) => name.toLowerCase())]);
    const isKept = (_part: string, at: number) => !replaced.has(String(head.headers[at - (at % 2)]).toLowerCase());
    return { ...head, headers: [...head.headers.filter(isKept), ...own.flat()] };
  }
}
