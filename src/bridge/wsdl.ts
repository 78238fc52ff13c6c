import type { CallServer } from '../endpoints/http/inbound.js';
import type { ProxyContext } from './context.js';

export function withWsdl(serve: CallServer, _context: ProxyContext): Promise<CallServer> {
  return Promise.resolve(serve);
}
