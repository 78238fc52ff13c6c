// What `doctor` can ask of a broker whose queues are logs. No question writes anything or joins a group.

/** The state of one log, which is kept in partitions that each have copies on several nodes. */
export interface LogFacts {
  readonly partitions: number;
  readonly partitionsWithoutLeader: number;
  /** The fewest copies that any partition has, and the fewest that are up to date. */
  readonly copies: number;
  readonly currentCopies: number;
  /** How many copies must be up to date for a write to be confirmed. Undefined if this login may not know. */
  readonly copiesNeeded: number | undefined;
  readonly mayRead: boolean;
  readonly mayWrite: boolean;
}

export interface TriedNode {
  readonly address: string;
  /** Why it could not be reached, if so. */
  readonly failure?: string;
}

export interface LogInspector {
  /** Rejects with an `unroutable` Fault if there is no such log. */
  describe(log: string): Promise<LogFacts>;
  /** Connects to each node at the address that the broker gives for it. */
  tryNodes(): Promise<TriedNode[]>;
}
