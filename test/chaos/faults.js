import { setTimeout as pause } from 'node:timers/promises';

const forAWhile = (random) => pause(300 + random * 1500);

/** Each breaks something and mends it. `bridge` is one of the two, and `random` is from 0 to 1. */
export const FAULTS = {
  async 'cut a link'(_rig, { link }, random) {
    link.down();
    await pause(random * 500);
    link.up();
  },
  async 'black-hole a link'(_rig, { link }, random) {
    link.freeze();
    await forAWhile(random);
    link.up();
  },
  async 'kill the broker'(_rig, { broker }) {
    await broker.kill();
    await broker.relaunch();
  },
  async 'stop the backend'({ service }, _bridge, random) {
    service.stop();
    await forAWhile(random);
    await service.start();
  },
  async 'reload a bridge'(_rig, bridge, random) {
    await bridge.reload();
    await forAWhile(random);
  },
  async 'kill a bridge'(_rig, bridge) {
    await bridge.process.stop('SIGKILL');
    await bridge.start();
  },
  async 'stop the backend and kill a bridge'(rig, bridge) {
    rig.service.stop();
    await pause(1000);
    await bridge.process.stop('SIGKILL');
    await Promise.all([bridge.start(), rig.service.start()]);
  },
  async 'stop a bridge'(_rig, bridge) {
    const code = await bridge.process.stop('SIGTERM');
    if (code !== 0) throw new Error(`the bridge exited with ${code}:\n${bridge.process.output.slice(-2000)}`);
    await bridge.start();
  },
};

/** Longer than a consumer group waits for a silent member. */
const UNTIL_EVICTED = 8000;

/** Each leaves a bridge with messages that its group has meanwhile given to the other. */
export const EVICTIONS = {
  async 'black-hole a link for long'(_rig, { link }) {
    link.freeze();
    await pause(UNTIL_EVICTED);
    link.up();
  },
  async 'suspend a bridge'(_rig, { process }) {
    process.child.kill('SIGSTOP');
    await pause(UNTIL_EVICTED);
    process.child.kill('SIGCONT');
  },
};

/** What a fault stops and starts. Two that share a part run in turn, and any others overlap. */
export function partsOf(kind, bridge) {
  const parts = kind.match(/link|broker|backend|bridge/g);
  return parts.map((part) => (part === 'link' || part === 'bridge' ? `${part} ${bridge}` : part));
}
