// The rule on the times of a stop.
import { formatDuration } from '../../proxy/durations.js';
import type { Finding } from '../problems.js';
import type { Config } from '../schema/index.js';

export function checkShutdown({ shutdownDelay = 0, shutdownGrace }: Config): Finding[] {
  if (shutdownDelay < shutdownGrace) return [];
  const message = `is part of shutdownGrace (${formatDuration(shutdownGrace)}), and leaves the last calls no time; raise shutdownGrace`;
  return [{ path: ['shutdownDelay'], message }];
}
