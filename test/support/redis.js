import { freePorts, run, startProcess } from './processes.js';
import { needPackage } from './system-packages.js';

/** A private Redis that keeps its files in `folder`. */
export async function startRedis(folder, ...options) {
  await needPackage('redis-server', 'redis-server');
  const [port] = await freePorts(1);
  const args = ['--port', String(port), '--bind', '127.0.0.1', '--save', '', '--dir', folder, ...options];
  const server = startProcess('redis-server', args);
  await server.printed(/Ready to accept connections/);
  const ask = async (...words) => (await run('redis-cli', ['-p', String(port), ...words.map(String)])).stdout.trim();
  return { port, url: `redis://127.0.0.1:${port}`, ask, stop: () => server.stop() };
}
