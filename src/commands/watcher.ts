// Watches a configuration's files, for `--watch`.
import { statSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { setTimeout as pause } from 'node:timers/promises';
import type { Follow } from '../config/files/index.js';

const INTERVAL = 300;
/** Many files are looked at less often, so that looking takes at most a twentieth of the time. */
const REST_FOR_EACH_MILLISECOND = 20;

interface Watched {
  /** How it was when the configuration was read. */
  state: string;
  look(): Promise<string>;
  isRead: boolean;
}

const stateOf = (found?: { ino: number; size: number; mtimeMs: number; ctimeMs: number; isDirectory(): boolean }) =>
  !found
    ? 'missing'
    : found.isDirectory()
      ? 'a folder'
      : `${found.ino} ${found.size} ${found.mtimeMs} ${found.ctimeMs}`;

function stateNow(file: string): string {
  try {
    return stateOf(statSync(file));
  } catch {
    return stateOf();
  }
}

/**
 * Says when anything that a configuration was read from has changed. It polls paths, and so sees the renames and link
 * swaps by which editors and Kubernetes replace a file.
 */
export class Watcher {
  readonly #watched = new Map<string, Watched>();
  #isStopped = false;

  /** The first mention in a reading counts, since a change after it may not have been read. */
  readonly follow: Follow = (name, listing) => {
    if (this.#watched.get(name)?.isRead) return;
    const look = listing ? () => listing.again().then(String, String) : () => stat(name).then(stateOf, () => stateOf());
    this.#watched.set(name, { state: listing ? String(listing.found) : stateNow(name), look, isRead: true });
  };

  beginReading(): void {
    for (const watched of this.#watched.values()) watched.isRead = false;
  }

  /** Only after a reading that was accepted: one that failed may have stopped short of files that it needs. */
  dropUnread(): void {
    for (const [name, { isRead }] of this.#watched) if (!isRead) this.#watched.delete(name);
  }

  start(onChange: () => void): void {
    void this.#watch(onChange);
  }

  stop(): void {
    this.#isStopped = true;
  }

  /**
   * It waits until two looks agree, so that a certificate and its key, or the files of a checkout, are read together.
   */
  async #watch(onChange: () => void): Promise<void> {
    let earlier = '';
    let rest = INTERVAL;
    for (;;) {
      await pause(rest, undefined, { ref: false });
      const all = [...this.#watched.values()];
      const startedAt = performance.now();
      const states = await Promise.all(all.map((watched) => watched.look()));
      if (this.#isStopped) return;
      rest = Math.max(INTERVAL, Math.min(5000, (performance.now() - startedAt) * REST_FOR_EACH_MILLISECOND));
      const latest = states.join('\n');
      const isSteady = latest === earlier;
      earlier = latest;
      if (!isSteady || all.every(({ state }, index) => state === states[index])) continue;
      all.forEach((watched, index) => (watched.state = states[index] as string));
      onChange();
    }
  }
}
