// XML Schemas in the habits of those that banks, tax offices and SOAP stacks publish, each with documents to judge.
// Nothing here says which documents are valid: the JDK does.

export const xsd = (content, attributes = '') =>
  `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" ${attributes}>\n${content}\n</xs:schema>`;

/** The attributes of a schema for `urn:name`, which has a prefix for each of the usual namespaces. */
export const target = (name) =>
  `targetNamespace="urn:${name}" xmlns="urn:${name}" xmlns:t="urn:types" xmlns:m="urn:main" elementFormDefault="qualified"`;

export const importing = (name, location) => `<xs:import namespace="urn:${name}" schemaLocation="${location}"/>`;
export const sequence = (content, after = '') =>
  `<xs:complexType><xs:sequence>${content}</xs:sequence>${after}</xs:complexType>`;
export const element = (name, type, more = '') => `<xs:element name="${name}" type="${type}" ${more}/>`;
export const holding = (name, type) => `<xs:element name="${name}">${type}</xs:element>`;

const escaped = (text) => text.replace(/[&<"\t\n]/g, (character) => `&#${character.charCodeAt(0)};`);

export function restricted(base, facets, name) {
  const written = Object.entries(facets).flatMap(([facet, values]) =>
    [values].flat().map((value) => `<xs:${facet} value="${escaped(String(value))}"/>`),
  );
  const restriction = `<xs:restriction base="${base}">${written.join('')}</xs:restriction>`;
  return `<xs:simpleType${name ? ` name="${name}"` : ''}>${restriction}</xs:simpleType>`;
}

const XSI = 'xmlns:i="http://www.w3.org/2001/XMLSchema-instance"';
const main = (content) => `<r xmlns="urn:main" xmlns:t="urn:types" ${XSI}>${content}</r>`;

/** Each value as an element's content and, unless that is ruled out, as an attribute's. */
function valuesOf(type, values, { inAttribute = true } = {}) {
  const content = `<xs:element name="v" minOccurs="0">${type}</xs:element>`;
  return {
    files: { 'main.xsd': xsd(holding('r', sequence(content, `<xs:attribute name="a">${type}</xs:attribute>`))) },
    documents: values
      .map(escaped)
      .flatMap((value) => [`<r><v>${value}</v></r>`, ...(inAttribute ? [`<r a="${value}"/>`] : [])]),
  };
}

const builtIn = (name, values, options) => valuesOf(restricted(`xs:${name}`, {}), values, options);
export const matching = (pattern, values) =>
  valuesOf(restricted('xs:string', { pattern }), values, { inAttribute: false });

const NUMBERS = ['', '1', '\n 12\n', '+1', '-0', '007', '1.', '.5', '1.50', '1e3', '1,5', 'INF', ' NaN ', '2147483648'];
const LONG_NUMBERS = ['9223372036854775807', '9223372036854775808', '123456789012345678901234567890.123456789'];
const DAYS = [
  '2024-02-29',
  '2023-02-29',
  '\n  2024-01-01\n',
  '2024-01-01Z',
  '2024-01-01+0100',
  '2024-1-1',
  ' 2024-13-01 ',
];
const MOMENTS = [
  '2024-01-01T10:00:00',
  ' 2024-01-01T10:00:00.1234567+01:00 ',
  '2024-01-01T24:00:00',
  '2024-01-01 10:00:00',
];

const CODE = restricted('xs:string', { enumeration: ['A', 'B'] }, 'Code');
const COUNT = restricted('xs:int', { minInclusive: 1 }, 'Count');
const CODE_AND_COUNT = holding('r', sequence(element('code', 't:Code') + element('count', 't:Count')));
const CODES_AND_COUNTS = ['A 1', 'C 1', 'A 0'].map((pair) =>
  main(pair.replace(/(.) (.)/, '<code>$1</code><count>$2</count>')),
);

export const CASES = {
  ...Object.fromEntries(
    ['decimal', 'int', 'long', 'positiveInteger', 'double'].map((type) => [
      type,
      builtIn(type, [...NUMBERS, ...LONG_NUMBERS]),
    ]),
  ),
  date: builtIn('date', [...DAYS, ...MOMENTS]),
  dateTime: builtIn('dateTime', [...DAYS, ...MOMENTS]),
  time: builtIn('time', ['10:00:00', ' 10:00:00Z ', '10:00', '25:00:00']),
  duration: builtIn('duration', ['P1D', ' PT1.5S ', 'P', 'P1W']),
  boolean: builtIn('boolean', ['true', ' 1 ', 'TRUE', '']),
  anyURI: builtIn('anyURI', ['http://a.example/b c', 'http://a.example/?filter[id]=1', 'urn:é', 'a#b#c', '100%']),
  base64Binary: builtIn('base64Binary', ['', 'QUJD\nQQ==', 'QUJ', 'cid:12345', 'QUJD-_-_', '!!!!']),
  'an exponent': builtIn('double', ['1e', '1E+', '1e-2', ' 1.5E ']),
  'the exponent of a float': builtIn('float', ['1e', '1e2']),
  'an amount': valuesOf(restricted('xs:decimal', { totalDigits: 5, fractionDigits: 2, minInclusive: 0 }), [
    '123.45',
    '00123.450',
    '1234.56',
    '0.001',
    '-0.01',
  ]),
  'a date with bounds': valuesOf(restricted('xs:date', { minInclusive: '2010-01-01' }), [
    ' 2024-01-01 ',
    ' 2009-01-01 ',
  ]),
  'a code, in which spaces count': valuesOf(restricted('xs:string', { enumeration: ['A', ''] }), ['A', ' A ', '', ' ']),
  'a token': valuesOf(restricted('xs:token', { maxLength: 3 }), [' a  b ', 'ab c']),
  'a date or nothing': valuesOf(
    `<xs:simpleType><xs:union memberTypes="xs:date xs:dateTime">${restricted('xs:string', { enumeration: 'none' })}</xs:union></xs:simpleType>`,
    [...DAYS, ...MOMENTS, 'none', ' none '],
  ),
  'a list': valuesOf('<xs:simpleType><xs:list itemType="xs:int"/></xs:simpleType>', ['', ' 1\n 2 ', '1,2']),

  'a choice of lengths': matching('[0-9]{11}|[0-9]{14}|[A-Z]{3}|[A-Z]{2}', [
    '1'.repeat(11),
    '1'.repeat(14),
    '1'.repeat(13),
    '1'.repeat(24),
    'AB',
    'ABCD',
  ]),
  'a region': matching(String.raw`[a-z]{2}(-[a-z]+){1,2}(-\d)?`, ['eu-west-1', 'us-gov-west-1', 'eu', 'a-b-c-d']),
  'an account': matching('[A-Z]{2,2}[0-9]{2,2}[a-zA-Z0-9]{1,30}', [
    'DE02120300000000202051',
    'DE02',
    `DE02${'1'.repeat(31)}`,
  ]),
  'a name or a path': matching(String.raw`[a-z](-*[a-z])*|\$(\.[a-z]+)*`, ['a-b', '$.a', '$a', '$-a']),
  'text with no outer spaces': matching('[!-ÿ]{1}[ -ÿ]{0,}[!-ÿ]{1}|[!-ÿ]{1}', ['a', 'a b', ' a', 'a ', '']),
  'a name in any script': matching(String.raw`[\p{L}\p{Zs}'\-]+`, ["Zoë O'Neil", '王小明', '김민준', 'Иван', 'R2']),
  'no letters': matching(String.raw`\P{L}+|x[^\p{L}]`, ['12', '王', 'x1', 'x王']),
  'no controls': matching(String.raw`[\P{C}\t]*`, ['a\tb', 'a\nb', 'é']),
  'a currency sign': matching(String.raw`\p{Sc}\d+`, ['€1', '₹1', 'a1']),
  'ranges between escapes': matching(String.raw`[ -\.0-\[\]-~]+`, ['Order 1', 'a/b', 'a\\b', '^']),
  subtraction: matching(String.raw`[a-z-[aeiou]]+[a-f-[^b-d]]|[\i-[:]][\c-[:]]*\.`, ['xb', 'ab', 'xf', 'a-1.', 'a:b.']),
  'anchors, which are plain characters': matching('^[a-z]+$', ['abc', '^abc$']),
  'a long repeat of a group': matching('([a-z]+ ?){0,60}', ['', 'a b c', 'a  b']),

  'types derived by extension, with xsi:type and xsi:nil': {
    files: {
      'main.xsd': xsd(
        `<xs:complexType name="Party" abstract="true"><xs:sequence>${element('name', 'xs:string', 'nillable="true"')}</xs:sequence></xs:complexType>
        <xs:complexType name="Firm"><xs:complexContent><xs:extension base=" m:Party ">
          <xs:sequence>${element('since', 'xs:date', 'minOccurs="0" nillable="true"')}</xs:sequence>
        </xs:extension></xs:complexContent></xs:complexType>
        ${holding('r', sequence(element('party', 'Party', 'maxOccurs="9999"')))}`,
        target('main'),
      ),
    },
    documents: [
      '<party i:type="Firm"><name i:nil="true"/><since> 2024-01-01 </since></party>',
      '<party i:type="Firm"><name/><since i:nil="true"/></party>',
      '<party i:type="Firm"><name/><since/></party>',
      '<party i:type="Firm"><name i:nil="true">a</name></party>',
      '<party i:type="t:Firm"><name/></party>',
      '<party><name/></party>',
    ].map(main),
  },
  'substitution groups, wildcards and keys': {
    files: {
      'main.xsd': xsd(
        `${element('pay', 'xs:token', 'abstract="true"')}${element('card', 'xs:token', 'substitutionGroup="pay"')}
        <xs:element name="r">
          ${sequence('<xs:element ref="pay" maxOccurs="2"/><xs:any namespace="##other" processContents="lax" minOccurs="0"/>')}
          <xs:unique name="once"><xs:selector xpath="m:card"/><xs:field xpath="."/></xs:unique>
        </xs:element>`,
        target('main'),
      ),
    },
    documents: [
      '<card>1</card><card>2</card><t:more/>',
      '<card>1</card><card> 1</card>',
      '<pay>1</pay>',
      '<card/><more/>',
    ].map(main),
  },
  'one name with two types, of which one is base64': {
    files: {
      'main.xsd': xsd(
        restricted('xs:base64Binary', { maxLength: 6 }, 'Scan') +
          holding('r', sequence(element('data', 'Scan') + holding('more', sequence(element('data', 'xs:NCName'))))),
        target('main'),
      ),
    },
    documents: ['QUJD', 'QU.JD', 'QUJDQUJDQUJD'].map((scan) =>
      main(`<data>${scan}</data><more><data>a.b</data></more>`),
    ),
  },
  'references to IDs': {
    files: {
      'main.xsd': xsd(
        restricted('xs:ID', { pattern: '[a-z]+' }, 'Key') +
          restricted('xs:IDREF', { maxLength: 3 }, 'Link') +
          holding(
            'r',
            `<xs:complexType><xs:choice maxOccurs="unbounded">
              ${holding('a', sequence('', '<xs:attribute name="id" type="xs:ID"/><xs:attribute name="to" type="xs:IDREF"/>'))}
              ${holding('b', sequence('', '<xs:attribute name="id" type="xs:NCName"/><xs:attribute name="to" type="xs:NCName"/>'))}
              ${element('key', 'Key')}${element('link', 'Link')}${element('all', 'xs:IDREFS')}${element('any', 'xs:string')}
              ${holding('ownKey', restricted('xs:ID', { maxLength: 3 }))}${holding('ownLink', restricted('xs:IDREF', { maxLength: 3 }))}
              ${holding('some', '<xs:simpleType><xs:list itemType="Link"/></xs:simpleType>')}
            </xs:choice></xs:complexType>`,
          ),
        target('main'),
      ),
    },
    documents: [
      '<a to="x"/><a id="x"/>',
      '<a id="x" to=" x "/>',
      '<a to="y"/><a id="x"/>',
      '<a to="x"/><b id="x"/>',
      '<b to="x"/>',
      '<key> x </key><link>x</link>',
      '<key>x</key><link>y</link>',
      '<key>x</key><a id="y"/><all>x y</all><some>y x</some>',
      '<key>x</key><all>x y</all>',
      '<key>x</key><some>x y</some>',
      '<ownKey>x</ownKey><ownLink>x</ownLink>',
      '<ownLink>x</ownLink><any>x</any>',
      '<link>x</link><any i:type="Key">x</any>',
    ].map(main),
  },
  'a DTD, a schema in an annotation, and an import in a comment': {
    files: {
      'main.xsd': `<!DOCTYPE xs:schema [<!ENTITY digit "[0-9]"> <!-- it's used below -->]>${xsd(
        `<!-- ${importing('types', 'gone.xsd')} -->
        <xs:annotation><xs:appinfo><xs:include schemaLocation="gone.xsd"/><![CDATA[</a>]]></xs:appinfo></xs:annotation>
        <xs:element name="r"><xs:simpleType><xs:restriction base="xs:string">
          <xs:pattern value="&digit;+"/><xs:pattern value='>"{2}'/>
        </xs:restriction></xs:simpleType></xs:element>`,
      )}`,
    },
    documents: ['<r>12</r>', '<r>>""</r>', '<r>a</r>'],
  },

  'one namespace from two files': {
    files: {
      'main.xsd': xsd(
        importing('types', 'code.xsd') + importing('types', 'more types/count.xsd') + CODE_AND_COUNT,
        target('main'),
      ),
      'code.xsd': xsd(CODE, target('types')),
      'more types/count.xsd': xsd(COUNT, target('types')),
    },
    documents: CODES_AND_COUNTS,
  },
  'one namespace from two files that share a third, by way of another namespace': {
    files: {
      'main.xsd': xsd(
        importing('other', 'other.xsd') + importing('types', 'count.xsd') + CODE_AND_COUNT,
        target('main'),
      ),
      'other.xsd': xsd(importing('types', 'first.xsd') + element('other', 't:Code'), target('other')),
      'first.xsd': xsd('<xs:include schemaLocation="code.xsd"/>', target('types')),
      'count.xsd': xsd(`<xs:include schemaLocation="./code.xsd"/>${COUNT}`, target('types')),
      'code.xsd': xsd(CODE),
    },
    documents: CODES_AND_COUNTS,
  },
  'a file that is both imported and included': {
    files: {
      'main.xsd': xsd(
        importing('types', 'count.xsd') + importing('types', 'code.xsd') + CODE_AND_COUNT,
        target('main'),
      ),
      'count.xsd': xsd(`<xs:include schemaLocation="code.xsd"/>${COUNT}`, target('types')),
      'code.xsd': xsd(CODE, target('types')),
    },
    documents: CODES_AND_COUNTS,
  },
  'a second file that only documents use': {
    files: {
      'main.xsd': xsd(
        importing('types', 'a.xsd') + importing('types', 'b.xsd') + holding('r', sequence('<xs:any/>')),
        target('main'),
      ),
      'a.xsd': xsd(element('a', 'xs:int'), target('types')),
      'b.xsd': xsd(element('b', 'xs:int'), target('types')),
    },
    documents: ['<t:a>1</t:a>', '<t:b>1</t:b>', '<t:b>x</t:b>', '<t:c/>'].map(main),
  },
  'the main namespace, imported back from another file': {
    files: {
      'main.xsd': xsd(importing('types', 'types.xsd') + CODE_AND_COUNT, target('main')),
      'types.xsd': xsd(importing('main', 'base.xsd') + restricted('m:Code', {}, 'Code') + COUNT, target('types')),
      'base.xsd': xsd(CODE, target('main')),
    },
    documents: CODES_AND_COUNTS,
  },
  'a redefinition': {
    files: {
      'main.xsd': xsd(importing('types', 'common/new.xsd') + CODE_AND_COUNT, target('main')),
      'common/new.xsd': xsd(
        `<xs:redefine schemaLocation="../old.xsd">${restricted('Code', { enumeration: 'A' }, 'Code')}</xs:redefine>`,
        target('types'),
      ),
      'old.xsd': xsd(CODE + COUNT, target('types')),
    },
    documents: [...CODES_AND_COUNTS, main('<code>B</code><count>1</count>')],
  },
};
