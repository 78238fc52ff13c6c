// Where a run is in its nested lists of steps.

/** A step in its list, with what the compiler found out about it. */
export interface Listed<Step> {
  readonly step: Step;
  /** What runs in its place in a call that is traced. It never takes the steps after it along to a worker. */
  readonly recorded: Step;
  /** Where it is written, such as `orders.yaml:12`. */
  readonly place: string;
  /** What runs in its place on an error reply that is going back unread: whatever of it removes headers. It never waits. */
  readonly guardHeaders: Step | undefined;
  /** It runs branches, and one of them may call a target. */
  readonly callsInBranches: boolean;
  /** Whether a later step of its list may call a target. Undefined where none does, and the steps around the list go on. */
  readonly isCallAhead: boolean | undefined;
}

/** A list of steps, and the index of the one that is next. */
export interface Position<Step> {
  readonly steps: readonly Listed<Step>[];
  next: number;
}

export class Cursor<Step> {
  /** The lists that are running, outermost first. */
  readonly positions: Position<Step>[] = [];
  /** What follows the outermost list: a call, no call, or the rest of the run that this one is a fork of. */
  beyond: 'call' | 'no call' | Cursor<Step> = 'no call';

  get isInBranch(): boolean {
    return this.beyond instanceof Cursor;
  }

  /** Where the step that is running is written. */
  get place(): string | undefined {
    const position = this.positions.at(-1);
    return position?.steps[position.next - 1]?.place;
  }

  /** Whether a target may still be called after the step that is running. */
  isCallAhead(): boolean {
    for (const { steps, next } of this.positions.toReversed()) {
      const isAhead = steps[next - 1]?.isCallAhead;
      if (isAhead !== undefined) return isAhead;
    }
    return this.beyond instanceof Cursor ? this.beyond.isCallAhead() : this.beyond === 'call';
  }

  /** Moves past the next steps of the innermost list, which a worker has done. */
  skip(count: number): void {
    (this.positions.at(-1) as Position<Step>).next += count;
  }

  copyOfPositions(): Position<Step>[] {
    return this.positions.map((position) => ({ ...position }));
  }
}
