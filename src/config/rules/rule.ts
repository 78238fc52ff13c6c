// The form in which the rules for brokers and their endpoints are written.

/** Whether the rule is broken, the key to blame, and why. */
export type Rule = readonly [broken: unknown, key: string, message: string];
