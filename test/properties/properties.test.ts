import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { ConfigError } from '../../src/config/problems.js';
import { validate } from '../../src/config/validate.js';
import { readYaml } from '../../src/config/yaml.js';
import { escapeHeader, FrameReader } from '../../src/endpoints/jms/brokers/stomp/frames.js';
import { fromModifiedUtf8, toModifiedUtf8 } from '../../src/endpoints/jms/brokers/modified-utf8.js';
import { headerNameOf, isBrokerCommand, propertyNameOf } from '../../src/config/messaging/property-names.js';

fc.configureGlobal({ seed: 2026, numRuns: 500 });

const anyText = fc.string({ unit: 'binary' });
const joined = (...parts) =>
  fc
    .array(fc.oneof(fc.constantFrom(...parts), fc.string({ maxLength: 2 })), { minLength: 1, maxLength: 5 })
    .map((list) => list.join(''));

describe('header names', () => {
  const names = joined(
    '-',
    '_',
    '.',
    'HYPHEN',
    'DOT',
    'x2D',
    'u00E9',
    'JMS',
    'AMQ_',
    'expires',
    'CC',
    'not',
    'é',
    '株',
    '7',
  ).filter(Boolean);

  it('become legal JMS identifiers that command nothing', () => {
    fc.assert(
      fc.property(names, (name) => {
        expect(propertyNameOf(name)).toMatch(/^(?!JMS|(not|null|and|or|in|is)$)[a-zA-Z_]\w*$/);
        expect(isBrokerCommand(propertyNameOf(name))).toBe(false);
      }),
      { numRuns: 5000 },
    );
  });

  it.each(['encoded', 'verbatim'])('come back unchanged from the %s style', (style) => {
    fc.assert(
      fc.property(names, (name) => void expect(headerNameOf(propertyNameOf(name, style))).toBe(name)),
      { numRuns: 5000 },
    );
  });
});

describe('STOMP', () => {
  const frame = fc.record({
    headers: fc.dictionary(fc.constantFrom('a', 'é', 'hasOwnProperty', 'constructor'), anyText, {
      noNullPrototype: true,
    }),
    isCounted: fc.boolean(),
    bytes: fc.uint8Array({ max: 12 }),
    text: fc.oneof(anyText, joined('\0\n', '\0', '\n', 'MESSAGE\n', 'RECEIPT\n', 'ERROR\n', 'a:b\n\n')),
    heartbeats: fc.nat(2),
  });

  it('reads the same frames wherever the bytes are split', () => {
    fc.assert(
      fc.property(
        fc.array(frame, { minLength: 1, maxLength: 4 }),
        fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }),
        (frames, sizes) => {
          const expected = frames.map(({ headers, isCounted, bytes, text }) => ({
            headers: { ...headers, subscription: 'TOKEN1', ...(isCounted && { 'content-length': `${bytes.length}` }) },
            body: Buffer.from(isCounted ? bytes : text),
          }));
          const messages = Buffer.concat(
            expected.flatMap(({ headers, body }, index) => {
              const lines = Object.entries(headers).map(([name, value]) => `${name}:${escapeHeader(value)}\n`);
              return [`${'\n'.repeat(frames[index].heartbeats)}MESSAGE\n${lines.join('')}\n`, body, '\0\n'].map(
                (part) => Buffer.from(part),
              );
            }),
          );
          // Only the frame that follows shows where text ends.
          const wire = Buffer.concat([messages, Buffer.from('RECEIPT\nreceipt-id:TOKEN2\n')]);
          const read = [];
          const reader = new FrameReader('TOKEN', ({ headers, body }) => read.push({ headers: { ...headers }, body }));
          for (let at = 0, turn = 0; at < wire.length;)
            reader.push(Buffer.from(wire.subarray(at, (at += sizes[turn++ % sizes.length]))));
          expect(read).toEqual(expected);
        },
      ),
    );
  });

  it("gets any text back from Java's modified UTF-8, which holds no NUL", () => {
    fc.assert(
      fc.property(anyText, (text) => {
        const modified = toModifiedUtf8(Buffer.from(`${text}\0`));
        expect([modified.includes(0), fromModifiedUtf8(modified).toString()]).toEqual([false, `${text}\0`]);
      }),
    );
  });
});

describe('configuration', () => {
  const good = () => ({
    brokers: { default: { url: 'stomp://localhost', password: 'x' } },
    proxies: {
      a: { from: { http: '/a', auth: { apiKey: { keys: ['k'] } } }, to: { queue: 'A', reply: { queue: 'R' } } },
      b: { from: { queue: 'B' }, to: { http: 'http://localhost/b' }, timeout: '1s', limits: { maxBody: '1KiB' } },
    },
  });
  const parse = async (text) => validate(readYaml(text, 'a.yaml', { environment: {} }));
  const loadsOrIsLocated = (text) =>
    parse(text).then(
      (config) => void expect(config.proxies).toBeTypeOf('object'),
      (error) => {
        expect(error).toBeInstanceOf(ConfigError);
        expect(error.message).toMatch(/^a\.yaml:\d+:\d+: \S/);
      },
    );
  const pathsOf = (value) =>
    typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[key], ...pathsOf(value[key]).map((path) => [key, ...path])])
      : [];

  it('loads or gives a located problem, whatever value stands anywhere', () =>
    fc.assert(
      fc.asyncProperty(fc.constantFrom(...pathsOf(good())), fc.jsonValue({ maxDepth: 2 }), (path, value) => {
        const config = good();
        path.slice(0, -1).reduce((node, key) => node[key], config)[path.at(-1)] = value;
        return loadsOrIsLocated(stringify(config));
      }),
      { numRuns: 300 },
    ));

  it('loads or gives a located problem, whatever is typed anywhere', () => {
    const text = stringify(good());
    return fc.assert(
      fc.asyncProperty(
        fc.nat(text.length),
        fc.nat(5),
        joined('\n', ': ', '${', '&a', '*a', '- ', '"'),
        (at, cut, typed) => loadsOrIsLocated(text.slice(0, at) + typed + text.slice(at + cut)),
      ),
      { numRuns: 300 },
    );
  });

  it('keeps any secret exactly', () =>
    fc.assert(
      fc.asyncProperty(
        joined('{a}', '/', '=', '$', '#', ' ', '"', 'é', '\ue000').filter((text) => text && !text.includes('${')),
        async (password) => {
          const config = good();
          config.brokers.default.password = password;
          expect((await parse(JSON.stringify(config))).brokers.default.password).toBe(password);
        },
      ),
      { numRuns: 200 },
    ));
});
