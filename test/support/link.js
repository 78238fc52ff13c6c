import { once } from 'node:events';
import net from 'node:net';
import tls from 'node:tls';

/** A TCP link to a loopback port that can be cut or frozen. With `secure` options, it ends TLS on its near side. */
export async function openLink(port, { secure } = {}) {
  const pairs = new Set();
  let state = 'up';
  const onConnection = (near) => {
    link.connectedAt.push(performance.now());
    near.on('error', () => undefined);
    if (state === 'down') return near.destroy();
    const far = net.connect(port, '127.0.0.1').on('error', () => undefined);
    const pair = { near, far, isFrozen: state === 'frozen' };
    pairs.add(pair);
    const relay = (from, to, direction) => {
      from.setNoDelay(true).on('data', (chunk) => {
        // A socket that was closed answers with a reset, by which a peer that only writes learns of the close.
        if (to.destroyed && !pair.isFrozen) return from.destroy();
        const passed = link.onData ? link.onData(chunk, direction) : chunk;
        if (!pair.isFrozen && passed && !to.write(passed)) {
          from.pause();
          to.once('drain', () => from.resume());
        }
      });
      // A frozen link does not carry the news of a close either.
      from.on('close', () => {
        // The other side may be paused for a drain that will never come, and would then not see its own close.
        if (!pair.isFrozen) to.resume().end();
        if (to.destroyed) pairs.delete(pair);
      });
    };
    relay(near, far, 'out');
    relay(far, near, 'in');
  };
  const server = secure ? tls.createServer(secure, onConnection) : net.createServer(onConnection);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const link = {
    port: server.address().port,
    connectedAt: [],
    openConnections: () => [...pairs].filter(({ near }) => !near.destroyed).length,
    /** If set, sees each chunk with its direction, `out` or `in`, and returns what to pass on. */
    onData: undefined,
    /** Drops the present connections. New ones work. */
    cut() {
      for (const { near, far } of pairs) for (const socket of [near, far]) socket.destroy();
      pairs.clear();
    },
    /** Ends the present connections with these bytes, as if the far side had sent them. */
    endWith(bytes) {
      for (const { near } of pairs) near.end(bytes);
    },
    /** Drops the present connections and refuses new ones. */
    down() {
      state = 'down';
      link.cut();
    },
    /** Keeps the present connections and refuses new ones. */
    refuseNew() {
      state = 'down';
    },
    /** A black hole: connections stay open and carry nothing. */
    freeze() {
      state = 'frozen';
      for (const pair of pairs) pair.isFrozen = true;
    },
    /** New connections work again. Frozen ones stay frozen. */
    up() {
      state = 'up';
    },
    close() {
      link.down();
      server.close();
    },
  };
  return link;
}
