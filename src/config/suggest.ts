// Suggests a correction for a misspelt name.
import { distance } from 'fastest-levenshtein';

/** Names what was probably meant, or else lists the choices. The text continues a sentence. */
export function suggestion(written: string, choices: readonly string[]): string {
  const simplify = (text: string) => text.toLowerCase().replace(/[-_\s]/g, '');
  const [nearest] = choices
    .map((choice) => ({ choice, edits: distance(simplify(written), simplify(choice)) }))
    .filter(({ choice, edits }) => edits <= Math.max(2, choice.length / 3) && edits < choice.length)
    .sort((one, other) => one.edits - other.edits);
  if (nearest) return `; did you mean "${nearest.choice}"?`;
  return choices.length > 0 ? `; expected one of ${choices.join(', ')}` : '';
}
