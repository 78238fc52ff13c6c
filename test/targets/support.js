import { connect } from 'node:net';
import { request } from 'node:http';
import { exportJWK, generateKeyPair, CompactSign } from 'jose';
import { onTestFinished } from 'vitest';
import { backend } from '../support/bridges.js';

export const json = (response, value, status = 200) =>
  void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));

/** An OAuth2 server that gives the tokens t1, t2 and so on. `more` may wait, and adds fields or a `status`. */
export async function tokenServer(more = () => ({})) {
  const server = await backend(async (seen, response) => {
    const count = server.requests.length;
    const { status, ...fields } = await more(count, seen);
    json(response, { access_token: `t${count}`, token_type: 'Bearer', expires_in: 3600, ...fields }, status);
  });
  const auth = (settings) => ({
    oauth2: { tokenUrl: `${server.url}/token`, clientId: 'app', clientSecret: 'hush:hush', ...settings },
  });
  const forms = () => server.requests.map(({ text }) => Object.fromEntries(new URLSearchParams(text)));
  return Object.assign(server, { auth, forms });
}

/** A JWT issuer. `sign` takes further claims as JSON text, without the braces. */
export async function issuer() {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = [await exportJWK(publicKey)];
  const { url } = await backend((_seen, response) => json(response, { keys }));
  const sign = (claims) =>
    new CompactSign(Buffer.from(`{"iss":"i","aud":"a","exp":${Math.floor(Date.now() / 1000) + 600},${claims}}`))
      .setProtectedHeader({ alg: 'ES256' })
      .sign(privateKey);
  return { jwt: { jwks: `${url}/jwks`, issuer: 'i', audience: 'a' }, sign };
}

/** An outbound proxy to this machine's loopback, whatever host is named. `asked` has each request line. */
export async function forwardProxy({ login, tls } = {}) {
  const asked = [];
  const admits = ({ method, url, headers }) => {
    asked.push(`${method} ${url}`);
    return !login || headers['proxy-authorization'] === `Basic ${btoa(login)}`;
  };
  const proxy = await backend(
    ({ stream, method, url, headers }, response) => {
      if (!admits(stream)) return void response.writeHead(407).end();
      const { port, pathname, search } = new URL(url);
      const passed = Object.fromEntries(Object.entries(headers).filter(([name]) => name !== 'proxy-authorization'));
      const options = { host: '127.0.0.1', port, path: pathname + search, method, headers: passed };
      const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
      stream.pipe(request(options, relay).on('error', () => response.destroy()));
    },
    { streams: true, tls },
  );
  proxy.server.on('connect', (asking, socket) => {
    socket.on('error', () => {});
    if (!admits(asking)) return socket.end('HTTP/1.1 407 Login\r\n\r\n');
    const far = connect(asking.url.split(':').at(-1), '127.0.0.1', () => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(far).pipe(socket);
    }).on('error', () => socket.destroy());
    socket.on('close', () => far.destroy());
  });
  onTestFinished(() => proxy.sockets.forEach((socket) => socket.destroy()));
  return { url: proxy.url, asked, withLogin: proxy.url.replace('//', `//${login}@`) };
}

/** Posts a body with no Content-Length. */
export const postInChunks = (url, body) =>
  fetch(url, { method: 'POST', duplex: 'half', body: new Blob([body]).stream() });
