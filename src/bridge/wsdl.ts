import type { IncomingMessage } from 'node:http';
import type { CallServer } from '../endpoints/http/inbound.js';
import { respond } from '../endpoints/http/respond.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import type { ProxyContext } from './context.js';

const DOCUMENT_QUERY = /^(?:wsdl=?|(?:wsdl|xsd)=(\d+))$/i;

/**
 * Answers `?wsdl` and its imports. A WSDL that cannot be read stops nothing, and is tried again when it is asked for.
 */
export async function withWsdl(serve: CallServer, context: ProxyContext): Promise<CallServer> {
  const { definition, config, log, holdings } = context;
  const { wsdl } = definition;
  if (!wsdl) return serve;
  const { readWsdl } = await import('./wsdl-documents.js');
  const stopping = new AbortController();
  holdings.add(() => stopping.abort());
  let reading: ReturnType<typeof readWsdl> | undefined;
  const documents = () =>
    (reading ??= readWsdl(wsdl, config.directory, stopping.signal).catch((error) => {
      reading = undefined;
      throw new Fault('unreachable', 'not-sent', 'the WSDL cannot be read', error);
    }));
  documents().catch(({ cause }: Fault) => {
    if (!stopping.signal.aborted) log.warn(`the WSDL cannot be published yet: ${reasonOf(cause)}`);
  });

  return async (call, read, head) => {
    const { http, request, response, exchange } = call;
    const asked = (http.method === 'GET' || http.method === 'HEAD') && DOCUMENT_QUERY.exec(http.query);
    if (!asked) return serve(call, read, head);
    const document = (await exchange.race(documents(), 'not-sent', 'WSDL'))[Number(asked[1] ?? 0)];
    if (!document) throw new Fault('not-found', 'not-sent', 'the WSDL has no such import');
    const body = Buffer.from(document(addressOf(request)));
    respond(
      response,
      { body, kind: 'text', contentType: 'text/xml; charset=utf-8', headers: {}, status: 200 },
      exchange.id,
    );
  };
}

/** The address as this caller reached it, through a TLS terminator or a mount point too. */
function addressOf({
  headers,
  socket,
  url = '',
  originalUrl = url,
}: IncomingMessage & { originalUrl?: string }): string {
  const isSecure = 'encrypted' in socket || headers['x-forwarded-proto'] === 'https';
  const path = originalUrl.replace(/^https?:\/\/[^/]*|\?.*$/gis, '');
  return `${isSecure ? 'https' : 'http'}://${headers.host ?? `localhost:${socket.localPort}`}${path}`;
}
