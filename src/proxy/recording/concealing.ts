// Turns a recorded section into one that may be shown, with no secret in any of its texts.
import { hideSecrets, secretsWrittenIn, spellingsOf } from '../secrets.js';
import { Excerpt } from './excerpts.js';
import { SHORTEST_FOUND_SECRET } from './ledger.js';
import type { Section } from './trace.js';

/** Each is looked for in every text. Any beyond these is still hidden where it is written as a secret. */
const MOST_WRITTEN_SECRETS = 200;

/** A value that one text has as a password or a token is hidden in the others too, since a step may have copied it. */
export function concealed(section: Section<Excerpt>, known: readonly string[]): Section {
  const texts = new Set<string>();
  withTexts(section, (excerpt) => void texts.add(excerpt.withMargins));
  const written = new Set([...texts].flatMap(secretsWrittenIn).filter(({ length }) => length >= SHORTEST_FOUND_SECRET));
  const secrets = [...known, ...[...written].slice(0, MOST_WRITTEN_SECRETS).flatMap(spellingsOf)];
  // A caller may send thousands of cookies, so those that appear nowhere are not looked for in each text.
  const allTexts = [...texts].join('\n');
  const present = [...new Set(secrets)].filter((secret) => allTexts.includes(secret));
  return withTexts(section, (excerpt) => excerpt.shown((text) => hideSecrets(text, present)));
}

/** A copy in which each excerpt is what `textOf` gives for it. */
function withTexts(section: Section<Excerpt>, textOf: (excerpt: Excerpt) => string | undefined): Section {
  const json = JSON.stringify(section, (_key, value: unknown) => (value instanceof Excerpt ? textOf(value) : value));
  return JSON.parse(json) as Section;
}
