// Each step that is timed, and the least that its library must do for the same result.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import Ajv from 'ajv/dist/2020.js';
import { parse as parseCsv } from 'csv-parse/sync';
import { compile as compileJsonPath } from 'json-p3';
import { XmlDocument, XmlXPath, XsdValidator } from 'libxml2-wasm';
import { jsonAsDocument } from '../../dist/formats/json-to-xml.js';
import { XmlToJson } from '../../dist/formats/xml-to-json.js';
import { loadLibxml2 } from '../../dist/formats/xml/libxml2.js';
import { parseXml } from '../../dist/formats/xml/parse.js';
import { jsonata } from '../../dist/mediation/engines/jsonata-library.js';
import script from '../documents/order.js';
import { SOAP_NAMESPACES } from './orders.js';
import { libxsltAlone } from './libxslt.js';

await loadLibxml2();

const pathOf = (name) => fileURLToPath(new URL(`../documents/${name}`, import.meta.url));
const textOf = (name) => readFileSync(pathOf(name), 'utf8');
const jsonIn = (body) => JSON.parse(body.toString());
const asJson = (value) => Buffer.from(JSON.stringify(value));

/** Parses, uses and frees a document. */
const onXml = (use) => (body) => {
  const document = XmlDocument.fromBuffer(body);
  const result = use(document);
  document.dispose();
  return result;
};

function evaluating(source) {
  const xpath = XmlXPath.compile(source, SOAP_NAMESPACES);
  return onXml((document) => document.eval(xpath));
}

const writeXml = (document) => Buffer.from(document.toString({ format: false }));

/** One library reads the body and the other writes the result. That is converted once, so no conversion is timed. */
function converting(read, convert, write) {
  const results = new Map();
  return (body) => {
    if (!results.has(body.length)) results.set(body.length, convert(body));
    read(body);
    return write(results.get(body.length));
  };
}

const xmlAsValue = (body) => jsonIn(new XmlToJson(Infinity).payload(parseXml(body)));
const jsonAsTree = (body) => XmlDocument.fromBuffer(jsonAsDocument(jsonIn(body), Infinity, {}));

const largeLines = compileJsonPath('$.line[?@.count > 7].sku');
const region = compileJsonPath('$.region');
const mapping = jsonata(textOf('order.jsonata'));
const jsonSchema = new Ajv().compile(JSON.parse(textOf('order.schema.json')));
const xsd = XsdValidator.fromDoc(XmlDocument.fromString(textOf('order.xsd')));
const IN_SOAP = "/soap:Envelope/soap:Body/o:order/o:region = 'north'";

export const CASES = [
  {
    title: 'XPath',
    format: 'xml',
    steps: [{ if: "/order/region = 'north'" }],
    library: evaluating("/order/region = 'north'"),
  },
  { title: 'XPath on SOAP', format: 'soap', steps: [{ if: IN_SOAP }], library: evaluating(IN_SOAP) },
  {
    title: 'JSONPath',
    format: 'json',
    steps: [{ if: '$.region', matches: 'north' }],
    library: (body) => region.query(jsonIn(body)),
  },
  {
    title: 'JSONPath with a filter',
    format: 'json',
    steps: [{ payload: '{"codes":{{ $.line[?@.count > 7].sku }}}' }],
    library: (body) => asJson({ codes: largeLines.query(jsonIn(body)).values() }),
  },
  { title: 'a formula', format: 'json', steps: [{ if: "$.id > 5 and $.region == 'north'" }], library: jsonIn },
  {
    title: 'a template',
    format: 'xml',
    steps: [{ payload: '<ack id="{{ /order/@id }}" region="{{ /order/region }}">{{ /order }}</ack>' }],
    library: onXml(writeXml),
  },
  {
    title: 'XML to JSON',
    format: 'xml',
    steps: [{ convert: 'json' }],
    library: converting(
      onXml(() => {}),
      xmlAsValue,
      asJson,
    ),
  },
  {
    title: 'JSON to XML',
    format: 'json',
    steps: [{ convert: 'xml' }],
    library: converting(jsonIn, jsonAsTree, writeXml),
  },
  {
    title: 'CSV to JSON',
    format: 'csv',
    steps: [{ convert: 'json' }],
    library: (body) => asJson(parseCsv(body, { columns: true })),
  },
  {
    title: 'JSON Schema',
    format: 'json',
    steps: [{ validate: pathOf('order.schema.json') }],
    library: (body) => jsonSchema(jsonIn(body)),
  },
  {
    title: 'XSD',
    format: 'xml',
    steps: [{ validate: pathOf('order.xsd') }],
    library: onXml((document) => xsd.validate(document)),
  },
  {
    title: 'JSONata',
    worker: 'process',
    format: 'json',
    steps: [{ transform: { file: pathOf('order.jsonata') } }],
    library: (body) => asJson(mapping.evaluate(jsonIn(body))),
  },
  {
    title: 'XSLT 1.0',
    format: 'xml',
    steps: [{ xslt: pathOf('order.xsl') }],
    library: libxsltAlone(pathOf('order.xsl')),
  },
  {
    title: 'a script',
    worker: 'process',
    isAlwaysInWorker: true,
    format: 'json',
    steps: [{ script: pathOf('order.js') }],
    library: (body) => asJson(script({ body: jsonIn(body) })),
  },
  {
    title: 'forEach',
    format: 'json',
    mostLines: 9999,
    steps: [
      { setVariable: { id: '{{ $.id }}' } },
      { forEach: '$.line', steps: [{ payload: '{"id":{{ $var.id }},"code":"{{ $.sku }}"}' }] },
    ],
    library(body) {
      const { id, line } = jsonIn(body);
      return asJson(line.map(({ sku }) => ({ id, code: sku })));
    },
  },
];
