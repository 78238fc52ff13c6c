import { once } from 'node:events';
import { describe, expect, it } from 'vitest';
import { bridgeProcess } from '../support/bridges.js';

const [CALLS, LINES_EACH] = [40, 62];

/** A bridge that has answered calls which logged 20 MB, after `harm` was done to the log's reader. */
async function afterLogging(harm) {
  const proxy = {
    from: { http: '/' },
    request: [...Array(LINES_EACH).fill({ log: '{{ $message.body }}' }), { payload: 'ok' }, 'respond'],
  };
  const bridge = await bridgeProcess({ http: { port: 0 }, admin: { port: 0 }, proxies: { proxy } });
  harm(bridge.child.stdout);
  for (let call = 0; call < CALLS; call++)
    await bridge.http.post('/').type('text').send('x'.repeat(8000)).expect(200, 'ok');
  return bridge;
}

describe('a log that nobody reads', () => {
  it('keeps only a few megabytes, and later says how many lines it dropped', async () => {
    const bridge = await afterLogging((stdout) => stdout.pause());
    bridge.child.stdout.resume();
    const [, dropped] = await bridge.printed(/"dropped":(\d+)/, 10_000);
    expect(Number(dropped)).toBeGreaterThanOrEqual((CALLS - 11) * LINES_EACH);
    expect(Number(dropped)).toBeLessThanOrEqual((CALLS - 8) * LINES_EACH);
  });

  it.each(['pause', 'destroy'])('does not keep the bridge from stopping (%s)', async (harm) => {
    const { child } = await afterLogging((stdout) => stdout[harm]());
    child.kill('SIGTERM');
    expect(await once(child, 'exit')).toEqual([0, null]);
  });
});
