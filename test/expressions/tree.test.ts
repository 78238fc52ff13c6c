import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse } from '../../src/expressions/parse.js';
import { print } from '../../src/expressions/print.js';

const { formula } = fc.letrec((inner) => {
  const part = inner('formula');
  const around = (write, ...parts) => fc.tuple(...parts).map((texts) => write(...texts));
  const operator = fc.constantFrom('+', '-', '*', '/', '%', '??', '==', '<', 'and', '||');
  const step = fc.constantFrom(
    '.a',
    "['a b']",
    '[0, 1]',
    '[1:]',
    '.*',
    '..a',
    '..[0]',
    '[?(@.a in [1] and !@.b)]',
    '.sum()',
  );
  return {
    formula: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(
        '$',
        '1',
        '2.50',
        'null',
        String.raw`'it\'s "\\"'`,
        '$var.a',
        "lookup('var.a.b')",
        "select('/a[1]')",
      ),
      around((left, sign, right) => `(${left}) ${sign} (${right})`, part, operator, part),
      around((sign, operand) => `${sign}(${operand})`, fc.constantFrom('!', '-'), part),
      around((condition, then, otherwise) => `(${condition}) ? ${then} : ${otherwise}`, part, part, part),
      around((one, other) => `round(${one}, [${other}])`, part, part),
      around((start, first, second) => `(${start})${first}${second}`, part, step, step),
    ),
  };
});

it('prints a formula as text that parses to the same tree', () => {
  const printsItself = fc.property(formula, (text) => {
    const tree = parse(`= ${text}`);
    expect(parse(print(tree))).toEqual(tree);
  });
  fc.assert(printsItself, { seed: 2027, numRuns: 1000 });
});
