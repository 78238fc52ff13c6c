// stompit ships no types. These are the parts in use.
declare module 'stompit/lib/Client.js' {
  import type { EventEmitter } from 'node:events';
  import type { Socket } from 'node:net';

  export default class Client extends EventEmitter {
    constructor(
      socket: Socket,
      options: {
        heartbeat: [outgoing: number, incoming: number];
        heartbeatDelayMargin: number;
        heartbeatOutputMargin: number;
        maxLineLength: number;
      },
    );
    /** Of the CONNECTED frame. */
    readonly headers: Record<string, string | undefined>;
    connect(headers: Record<string, string | undefined>, callback: (error: Error | null) => void): void;
  }
}
