// A trace: what one call's steps did, as `replyway test --trace` and the console show it.
// `Text` is an Excerpt while the call is recorded, and a string with no secret in it once the trace is shown.

/** A part of the call that takes time and holds other entries. */
export interface Section<Text = string> {
  /** The whole call, a list of steps, one step, or one attempt at a target. */
  readonly type: 'proxy' | 'list' | 'step' | 'call';
  readonly name: Text;
  /** Where it is written, such as `orders.yaml:12`. */
  readonly place?: string;
  /** Undefined while it runs, and null if it was not timed. */
  milliseconds?: number | null;
  hasFailed?: boolean;
  readonly entries: Entry<Text>[];
}

export interface TracedMessage<Text = string> {
  readonly type: 'message';
  /** What the proxy took and gave, or what a target was sent and answered. */
  readonly role: 'request' | 'reply' | 'sent' | 'answer';
  /** Its method and address, its status, or what a broker knows of it. */
  readonly summary: Text;
  readonly headers: readonly (readonly [name: Text, value: Text])[];
  /** Undefined where it is empty. */
  readonly body?: Text;
  readonly bytes: number;
}

/** A value that has no `before` is new or wholly replaced, and one that has no `after` is gone. */
export interface Change<Text = string> {
  readonly type: 'change';
  /** Such as `body`, `status`, `header X-Tenant` or `variable total`. */
  readonly of: Text;
  readonly before?: Text;
  readonly after?: Text;
}

export interface Line<Text = string> {
  /** The line of a `log` step, why something failed, or a remark of the bridge's own. */
  readonly type: 'log' | 'fault' | 'note';
  readonly text: Text;
}

export type Entry<Text = string> = Section<Text> | TracedMessage<Text> | Change<Text> | Line<Text>;

export interface Trace extends Section {
  readonly requestId: string;
  /** When the call began, in milliseconds since 1970. */
  readonly time: number;
}
