export const ACTIONS = ['replace', 'child', 'sibling', 'remove', 'rename'] as const;

/** What `enrich` does at each place that it is pointed to. */
export type Action = (typeof ACTIONS)[number];
