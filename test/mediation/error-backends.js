// Backends that fail, for the tests of how steps handle errors.
import { backend } from '../support/bridges.js';

/** `/404` answers with that status and a JSON body, and `/hang` never answers. `sentTo` gives the requests to a path. */
export async function byPath() {
  const service = await backend(({ url }, response) => {
    const status = Number(url.split('/')[1]);
    if (!status) return;
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ code: `E${status}` }));
  });
  const sentTo = (path) => service.requests.filter(({ url }) => url === `/${path}`);
  return { ...service, sentTo, at: (path, more) => ({ http: `${service.url}/${path}`, ...more }) };
}

/** Each proxy is served at the path of its name. */
export const routed = (proxies) =>
  Object.fromEntries(Object.entries(proxies).map(([name, proxy]) => [name, { from: { http: `/${name}` }, ...proxy }]));
