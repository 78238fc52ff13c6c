// The actions of the `enrich` step, which XML and JSON share.
export const ACTIONS = ['replace', 'child', 'sibling', 'remove', 'rename'] as const;

/** What `enrich` does at each place that it is pointed to. */
export type Action = (typeof ACTIONS)[number];

/** `clear` removes a member, and makes an item null, so that the later items keep their places. */
export type JsonAction = Action | 'clear';
