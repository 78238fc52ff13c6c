// Generates proxies whose steps are nested in every way, around the plain steps that a test supplies.
import fc from 'fast-check';
import { bridgeFor, configWith } from '../support/bridges.js';

/**
 * Lists of steps. `leaves` gives short lists of plain steps. A request's JSON is kept in `$var.in`, whose `yes` is true,
 * whose `no` is false, whose `items` has two items and whose `none` has none.
 */
export function stepLists(leaves) {
  const condition = fc.constantFrom('$var.in.yes', '$var.in.no');
  const ending = (...words) => fc.constantFrom([], [], [], ...words.map((word) => [word]));
  const listOf = (depth, endings) =>
    fc
      .tuple(fc.array(stepAt(depth), { maxLength: 3 }), ending(...endings))
      .map(([steps, end]) => [...steps.flat(), ...end]);

  function stepAt(depth) {
    if (depth === 0) return leaves;
    const inner = listOf(depth - 1, ['respond', { fail: 'refused' }]);
    const forking = fc.constantFrom(
      {},
      { gatherFailures: true },
      { share: true, concurrency: 1 },
      { gather: false },
      {
        gather: { as: 'json', select: "'result'", from: 'first' },
      },
    );
    const nested = fc.oneof(
      fc.record({ if: condition, then: inner, else: inner }),
      fc.tuple(inner, inner, forking).map(([a, b, options]) => ({ parallel: { a, b }, ...options })),
      fc
        .tuple(fc.constantFrom('$var.in.items', '$var.in.none'), inner, forking)
        .map(([forEach, steps, options]) => ({ forEach, steps, ...options })),
      fc.record({ onFault: inner }),
    );
    return fc.oneof(
      leaves,
      nested.map((step) => [step]),
    );
  }

  return listOf(2, ['respond']);
}

export const INPUT = { yes: true, no: false, items: [1, 2], none: [] };

/** Proxies with request, response and fault steps, with or without the final target `to`. */
export function proxiesOf(leaves, to) {
  const steps = stepLists(leaves);
  return fc
    .record({ request: steps, response: steps, fault: steps, to: fc.constantFrom(undefined, to) })
    .map((proxy) => ({ ...proxy, request: [{ setVariable: { in: '{{ $ }}' } }, ...proxy.request] }));
}

/** One bridge that serves `count` generated proxies, at `/0`, `/1` and so on. The same seed gives the same proxies. */
export async function bridgeWithGenerated(arbitrary, count, seed) {
  const proxies = fc.sample(arbitrary, { numRuns: count, seed });
  const routed = proxies.map((proxy, index) => [
    `p${index}`,
    { from: { http: `/${index}` }, retry: { attempts: 1 }, ...proxy },
  ]);
  const bridge = await bridgeFor(JSON.parse(JSON.stringify(configWith(undefined, Object.fromEntries(routed)))));
  return { bridge, proxies };
}
