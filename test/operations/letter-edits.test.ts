import { expect, it } from 'vitest';
import { edited } from '../../src/dead-letters/edit.ts';
import { Letter } from '../../src/dead-letters/letter.ts';
import { TypedNumber } from '../../src/proxy/message.ts';

function afterEdit(message, edit) {
  const letter = new Letter({ kind: 'bytes', body: Buffer.alloc(0), properties: {}, ...message });
  return edited(letter, letter.message, edit);
}

const utf16 = (text) => Buffer.from(text, 'utf16le');
const latin1 = (text) => Buffer.from(text, 'latin1');
const xml = (encoding) => `<?xml version="1.0" encoding="${encoding}"?><a>ö</a>`;

it.each([
  ['a changed line', 'a\r\nb\nc\rd', 'a\nB\nc\nd', 'a\r\nB\nc\rd'],
  ['lines added in two places', 'a\r\nb\nc\r\n', 'x\na\nb\ny\nc\n', 'x\r\na\r\nb\ny\nc\r\n'],
  ['a removed line', 'a\nb\r\nc\nd', 'b\nc\nd', 'b\r\nc\nd'],
  ['a line after the last', 'a\r\nb', 'a\nb\nc', 'a\r\nb\r\nc'],
  ['a body of one line', 'a', 'a\nb', 'a\nb'],
  ['thousands of changed lines', 'a\r\nb\n'.repeat(600), 'c\nd\n'.repeat(600), 'c\r\nd\n'.repeat(600)],
])('an edit keeps the line ends around %s', (_title, before, typed, after) => {
  expect(afterEdit({ body: Buffer.from(before) }, { lines: typed.split('\n') }).body.toString()).toBe(after);
});

it.each([
  ['the mark of a text message', { kind: 'text', body: Buffer.from('\uFEFFa') }, {}, Buffer.from('\uFEFFö')],
  [
    'one mark where the text has its own',
    { body: Buffer.from('\uFEFFa') },
    { body: '\uFEFFö' },
    Buffer.from('\uFEFFö'),
  ],
  ['UTF-16 by its mark', { body: utf16('\uFEFFa') }, {}, utf16('\uFEFFö')],
  [
    'the byte order of UTF-16',
    { body: utf16('\uFEFFa').swap16(), contentType: 'text/plain; charset=utf-16' },
    {},
    utf16('\uFEFFö').swap16(),
  ],
  [
    'the charset of an edited content type',
    { body: Buffer.from('\uFEFFa'), contentType: 'text/plain' },
    { contentType: 'text/plain; charset=iso-8859-1' },
    latin1('ö'),
  ],
  [
    'the characters of Windows that its ISO-8859-1 had already',
    { body: latin1('\x80'), contentType: 'text/plain; charset=iso-8859-1' },
    { body: '€ö' },
    latin1('\x80ö'),
  ],
  [
    'the charset of an edited XML declaration',
    { body: latin1(xml('ISO-8859-1')), contentType: 'text/xml' },
    { body: xml('UTF-8') },
    Buffer.from(xml('UTF-8')),
  ],
])('edited text is written with %s', (_title, message, edit, bytes) => {
  expect(afterEdit(message, { body: 'ö', ...edit }).body).toEqual(bytes);
});

it("an edit of the content type's property changes the protocol's field too, and no byte of the body", () => {
  const message = { body: latin1('ö'), contentType: 'a/b', properties: { contentType: 'a/b', kind: 'a/b' } };
  const retyped = (edit) => afterEdit(message, edit);
  expect(retyped({ properties: { contentType: 'c/d' } })).toMatchObject({ contentType: 'c/d', body: message.body });
  expect(retyped({ properties: { contentType: null } }).contentType).toBeUndefined();
  expect(retyped({ properties: { kind: 'c/d' } }).contentType).toBe('a/b');
  expect(retyped({ properties: { kind: 'c/d' }, contentTypeProperty: 'kind' }).contentType).toBe('c/d');
});

it('an edited property keeps its type where the new value fits it', () => {
  const [long, byte] = [new TypedNumber('long', '1'), new TypedNumber('byte', '1')];
  const before = { flag: true, count: 1, long, byte, zip: 1, text: '1' };
  const properties = { flag: 'false', count: '2', long: '9007199254740993', byte: '300', zip: '007', text: '2' };
  expect(afterEdit({ properties: before }, { properties }).properties).toStrictEqual({
    ...properties,
    flag: false,
    count: 2,
    long: new TypedNumber('long', '9007199254740993'),
  });
});
