// Publishes a proxy's WSDL to its callers.
import type { IncomingMessage } from 'node:http';
import type { Logger } from 'pino';
import type { Config } from '../../../config/schema/index.js';
import type { ProxyDefinition } from '../../../config/schema/proxies.js';
import type { FetchDocument } from '../egress/fetch.js';
import { originOf, prefixOf } from '../inbound/caller-address.js';
import type { CallServer } from '../inbound/http-inbound.js';
import { respond } from '../inbound/respond.js';
import { Fault, reasonOf } from '../../../proxy/fault.js';
import type { Holdings } from '../../../proxy/usage-pool.js';

interface WsdlParts {
  readonly definition: ProxyDefinition;
  readonly config: Config;
  readonly fetchDocument: FetchDocument;
  readonly log: Logger;
  readonly holdings: Holdings;
}

const DOCUMENT_QUERY = /^(?:wsdl=?|(?:wsdl|xsd)=(\d+))$/i;

/**
 * Answers `?wsdl` and its imports. A WSDL that cannot be read stops nothing, and is tried again when it is asked for.
 */
export async function withWsdl(serve: CallServer, parts: WsdlParts): Promise<CallServer> {
  const { definition, config, fetchDocument, log, holdings } = parts;
  const { wsdl } = definition;
  if (!wsdl) return serve;
  const { readWsdl } = await import('./documents.js');
  const stopping = new AbortController();
  holdings.add(() => stopping.abort());
  let reading: ReturnType<typeof readWsdl> | undefined;
  const documents = () =>
    (reading ??= readWsdl(wsdl, config.directory, { fetchDocument, stop: stopping.signal }).catch((error) => {
      reading = undefined;
      throw new Fault('unreachable', 'not-sent', 'the WSDL cannot be read', error);
    }));
  documents().catch(({ cause }: Fault) => {
    if (!stopping.signal.aborted) log.warn(`the WSDL cannot be published yet: ${reasonOf(cause)}`);
  });

  return async (call, reader) => {
    const { http, request, response, exchange } = call;
    const asked = (http.method === 'GET' || http.method === 'HEAD') && DOCUMENT_QUERY.exec(http.query);
    if (!asked) return serve(call, reader);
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

/** The address as this caller reached it, through a load balancer or a mount point too. */
function addressOf(request: IncomingMessage & { originalUrl?: string }): string {
  const { url = '', originalUrl = url } = request;
  return originOf(request) + prefixOf(request) + originalUrl.replace(/^https?:\/\/[^/]*|\?.*$/gis, '');
}
