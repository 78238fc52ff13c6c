// Edits the source of a library as it is loaded. The package is pinned, and each edit must find exactly what it expects.

export interface Edit {
  /** What `find` finds, in the plural. */
  readonly name: string;
  readonly find: RegExp;
  readonly replacement: string;
  /** How often the pinned version has what `find` finds. */
  readonly count: number;
}

/** Throws if the source is not that of the pinned version. */
export function withEdits(packageName: string, source: string, edits: readonly Edit[]): string {
  return edits.reduce((text, { name, find, replacement, count }) => {
    const found = text.match(find)?.length ?? 0;
    if (found === count) return text.replace(find, replacement);
    throw new Error(
      `the installed ${packageName} is not the version that Replyway is pinned to: it has ${found} ${name}, not ${count}`,
    );
  }, source);
}
