// Counts HTTP responses by their status.
import type { ServerResponse } from 'node:http';

/** What nginx logs for a caller that left before its answer began. It is never sent. */
export const CALLER_LEFT = 499;

export const statusSent = (response: ServerResponse): number =>
  response.headersSent ? response.statusCode : CALLER_LEFT;

export class ResponseCounts {
  readonly byStatus = new Map<number, number>();
  /** A listener for the `close` of any response, so that a call need not make one of its own. */
  readonly countOnClose: (this: ServerResponse) => void;

  constructor() {
    const count = (status: number) => this.count(status);
    this.countOnClose = function () {
      count(statusSent(this));
    };
  }

  count(status: number): void {
    this.byStatus.set(status, (this.byStatus.get(status) ?? 0) + 1);
  }
}
