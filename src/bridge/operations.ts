import type { RequestListener } from 'node:http';
import { adminApp } from '../admin/app.js';
import type { Config } from '../config/schema/index.js';
import type { Layer } from '../proxy/handler.js';
import type { Bridge } from './bridge.js';
import type { ProxyContext } from './context.js';

/** What operators get from a bridge, for its whole life. */
export class Operations {
  readonly adminHandler: RequestListener;

  constructor(bridge: Bridge) {
    this.adminHandler = adminApp(bridge);
  }

  /** Goes just inside a proxy's `observe` layer. */
  layerFor(_context: ProxyContext): Promise<Layer | undefined> {
    return Promise.resolve(undefined);
  }

  /** What keeps the bridge from being ready, beyond its brokers. */
  problems(_config: Config): string[] {
    return [];
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
