// An import prints no setting's value. The project is translated with a mask for each, which then becomes a reference.

/**
 * How a setting is masked. A `whole` mask is a number or a URL where its value is one, and a `word` never is. An address
 * that the translation takes apart is masked in `parts`, each with a variable of its own. A value that only decides what
 * the translation makes is left `bare`.
 */
export type Cover = 'whole' | 'word' | 'parts' | 'bare';

interface Masked {
  readonly variable: string;
  readonly value: string;
}

/** What an address is made of, besides the names, hosts and logins in it. */
const SYNTAX = [
  String.raw`\{[+#./;?&]?(?:uri\.var|query\.param|system\.prop)\.[^{}]*\}`,
  String.raw`(?<=^|[=,(\s])(?:failover:\(?)?(?:https?|tcp|ssl|nio|jms|rabbitmq):/+`,
  String.raw`(?:\?|&(?:amp;)*)(?:transport|java|rabbitmq)\.[\w.-]+(?:Type|Factory|JNDIName|\.factory|\.initial|\.type)=[\w.-]*`,
  // A token that ends with Base64's padding is no parameter's name.
  String.raw`(?:\?|&(?:amp;)*)[\w.-]+=(?!=|$)(?:(?:true|false)\b)?`,
  String.raw`dynamic(?:Queue|Topic)s/`,
  String.raw`(?<!=[^&]*)[,)\s]+|(?<=url=[^&]*)[,)]|:(?=\d+(?:$|[/?&,)]))|(?<=^https?://[^/]*)/|/$`,
];
const AROUND_PARTS = new RegExp(`(${SYNTAX.join('|')})`);

const FIRST_NUMBER = 40_001;

export class Masks {
  /** The text of each variable that is masked in parts, with a mask for each part. */
  readonly outlines = new Map<string, string>();
  readonly #byMask = new Map<string, Masked>();
  readonly #byVariable = new Map<string, string>();

  /** A variable that `covers` lacks is left bare. */
  constructor(private readonly covers: ReadonlyMap<string, Cover>) {}

  /** The value that each variable needs for the import to say what the project does. */
  get environment(): Record<string, string> {
    return Object.fromEntries([...this.#byMask.values()].map(({ variable, value }) => [variable, value]));
  }

  cover(variable: string, value: string): string {
    const cover = this.covers.get(variable) ?? 'bare';
    if (cover === 'bare' || value === '') return value;
    if (cover !== 'parts') return this.#maskFor(variable, value, cover === 'word' ? '' : value);
    let count = 0;
    const parts = value.split(AROUND_PARTS);
    const outline = parts.map((part, at) =>
      at % 2 === 1 || !part ? part : this.#maskFor(`${variable}_${++count}`, part),
    );
    this.outlines.set(variable, outline.join(''));
    return outline.join('');
  }

  /** The text with its masks taken off. */
  reveal(text: string): string {
    return this.#replace(text, ({ value }) => value);
  }

  /** The text as YAML holds it, with a reference in the place of each mask. */
  withReferences(text: string): string {
    return this.#replace(
      text.replaceAll('${', () => '$${'),
      ({ variable }) => `\${${variable}}`,
    );
  }

  #replace(text: string, replacement: (masked: Masked) => string): string {
    return text.replace(/(?:(?:https?|tcp|ssl):\/\/)?masked\d+x|(?<!\d)\d{5}(?!\d)/g, (found) => {
      // A mask that is no URL may follow a scheme that the project wrote.
      const mask = this.#byMask.has(found) ? found : found.replace(/.*\//, '');
      const masked = this.#byMask.get(mask);
      return masked ? found.slice(0, -mask.length) + replacement(masked) : found;
    });
  }

  #maskFor(variable: string, value: string, shape = value): string {
    const index = this.#byMask.size;
    const scheme = /^(?:failover:\(?)?((?:https?|tcp|ssl):\/\/)/.exec(shape)?.[1] ?? '';
    const fresh = /^\d+$/.test(shape) ? String(FIRST_NUMBER + index * 2) : `${scheme}masked${index}x`;
    const mask = this.#byVariable.get(variable) ?? fresh;
    this.#byVariable.set(variable, mask);
    this.#byMask.set(mask, { variable, value });
    return mask;
  }
}
