// The image's health check: it exits with 0 if the bridge in its container answers. It runs often, so it loads little.
import { existsSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { connect } from 'node:tls';
import { bareHost } from '../endpoints/bare-host.js';

const { REPLYWAY_ADMIN_URL_FILE: file = '', ADMIN_PORT: port = '8281' } = process.env;
// Only `replyway run` writes the file, and only where it is allowed to.
const admin = new URL(existsSync(file) ? readFileSync(file, 'utf8') : `http://127.0.0.1:${port}`);

function fail(reason: string): never {
  console.error(`${admin.origin}: ${reason}`);
  process.exit(1);
}

// A port with TLS may want a client certificate, and its own will not be for this address. So nothing is sent to it:
// the handshake is made by the thread that serves, and shows as much as /healthz would.
const attempt =
  admin.protocol === 'https:'
    ? connect({ host: bareHost(admin), port: Number(admin.port || 443), rejectUnauthorized: false }, () =>
        process.exit(0),
      )
    : get(new URL('/healthz', admin), ({ statusCode }) =>
        statusCode === 200 ? process.exit(0) : fail(`status ${statusCode}`),
      );
attempt.on('error', (error: Error) => fail(error.message));
