// Compiles an XML Schema 1.0 into a check, places a schema's mistakes in its file, and words an element's violations.
import type { Cost } from '../../formats/cost.js';
import { loadLibxml2 } from '../../formats/xml/libxml2.js';
import {
  childElement,
  isElement,
  localNameOf,
  namesakesOf,
  parentOf,
  textIn,
  TYPE,
  typeOf,
  type Node,
} from '../../formats/xml/nodes.js';
import { SchemaSources } from '../../formats/xml/schema-sources.js';
import { XmlSchema } from '../../formats/xml/schema.js';
import { withStandIns } from '../../formats/xml/stand-ins.js';
import type { Violation } from '../../proxy/fault.js';
import { placeIn, type Documents, type Shelf } from '../documents.js';
import { xsdCost } from './schema-cost.js';
import { MOST_VIOLATIONS, VALID, type Verdict } from './violations.js';
import { includedBy, type Attachments } from './xsd/attachments.js';
import { SUBJECT, subjectOf, UNREADABLE, type Finding } from './xsd/findings.js';
import { furtherChecksOf } from './xsd/further-checks.js';

export interface CompiledXsd {
  readonly cost: Cost;
  judge(this: void, element: Node, attachments: Attachments): Verdict;
}

/** Rejects with the place of a mistake. */
export async function compileXsd(shelf: Shelf): Promise<CompiledXsd> {
  await loadLibxml2();
  const sources = new SchemaSources(shelf.documents.main, (url) => shelf.read(url));
  const schema = schemaFrom(sources, shelf.documents);
  const furtherChecks = furtherChecksOf(schema, sources.tags);
  const { writtenPatterns } = sources;
  return {
    cost: xsdCost([...writtenPatterns.values()]),
    judge(element, attachments) {
      const findings = findingsIn(element, schema, attachments);
      for (const check of furtherChecks) {
        const faulted = new Set(findings.map(subjectOf));
        for (const finding of check(element)) if (!faulted.has(finding.node)) findings.push(finding);
      }
      if (findings.length === 0) return VALID;
      const violations = findings.slice(0, MOST_VIOLATIONS).map((finding) => violationOf(finding, writtenPatterns));
      return { violations, count: findings.length };
    },
  };
}

/** The files of a namespace are joined. Where they do not fit together, the first of them may still be enough. */
function schemaFrom(sources: SchemaSources, documents: Documents): XmlSchema {
  try {
    return soundSchemaFrom(sources, documents);
  } catch (error) {
    if (!sources.hasJoinedFiles) throw error;
    sources.stopJoining();
    try {
      return soundSchemaFrom(sources, documents);
    } catch {
      throw error;
    }
  }
}

function soundSchemaFrom(sources: SchemaSources, documents: Documents): XmlSchema {
  const schema = new XmlSchema(sources.startUrl, (url) => sources.textOf(url));
  if (!schema.mistake) return schema;
  const { file = '', line, message = '' } = schema.mistake;
  const place = file in documents.texts ? placeIn(documents, file, line) : placeIn(documents, documents.main);
  const reason = withWrittenPattern(message.trim(), sources.writtenPatterns).replaceAll(
    '{http://www.w3.org/2001/XMLSchema}',
    'xs:',
  );
  const missingFrom = /'(?:\{([^}]*)\})?[^'{]*' does not resolve/.exec(reason);
  const gap = missingFrom && sources.gaps.find(({ namespace }) => namespace === (missingFrom[1] ?? ''));
  throw new Error(`${place}: ${reason}${gap ? ` ${gap.explain((url) => placeIn(documents, url))}` : ''}`);
}

/** What libxml2 finds wrong. Where it has only misread some content, it is asked again with that content put plainly. */
function findingsIn(element: Node, schema: XmlSchema, attachments: Attachments): Finding[] {
  const errors = schema.errorsIn(element);
  if (errors.length === 0) return errors;
  const standIns = new Map<Node, string>();
  const unattached = new Set<Node>();
  for (const error of errors) {
    const node = subjectOf(error);
    if (!node || standIns.has(node)) continue;
    const href = isElement(node) ? includedBy(node) : undefined;
    const text = href === undefined ? respelled(node, error) : attachments.base64At(href);
    if (text !== undefined) standIns.set(node, text);
    else if (href !== undefined) unattached.add(node);
  }
  const remaining = standIns.size > 0 ? withStandIns(standIns, () => schema.errorsIn(element)) : errors;
  const message = 'The xop:Include names an attachment that the message does not have';
  return [
    ...remaining.filter(({ node }) => !unattached.has(node)),
    ...[...unattached].map((node) => ({ node, message })),
  ];
}

/**
 * The text of a node in a spelling that libxml2 reads, if it has one. libxml2 refuses white space around a date, a time
 * or a duration, as indented XML has it, and brackets in the query of a URI.
 */
function respelled(node: Node, { message }: Finding): string | undefined {
  const variety = UNREADABLE.exec(message)?.[1];
  if (!variety || childElement(node)) return undefined;
  const text = textIn(node);
  const trimmed = text.replace(/^[ \t\r\n]+|(?<![ \t\r\n])[ \t\r\n]+$/g, '');
  // A union may also have a member that is a string, in which every character counts.
  if (variety === 'union' && !/^\d+[-:]\d\d[\d:.TZ+-]*$/.test(trimmed)) return undefined;
  const plain = trimmed.replace(/\?.*/s, (query) => query.replace(/[[\]]/g, '_'));
  return plain === text ? undefined : plain;
}

/** libxml2's words without the value, which is the sender's data and would be logged. */
function violationOf({ message, node }: Finding, writtenPatterns: ReadonlyMap<string, string>): Violation {
  const [subject = '', , attribute] = SUBJECT.exec(message) ?? [];
  const reason = message
    .slice(subject.length)
    .replace(/^\[facet '\w+'\] /, '')
    .replace(/^(The (?:\w+ )?value )?'.*' (?=is (not|less|greater)|has |must |does not|of the)/s, 'The value ')
    // libxml2 cuts a very long message short, which may leave the start of a value and none of the words after it.
    .replace(/^(The (?:\w+ )?value )?'.*/s, 'The value is not valid')
    .replace(/ \['(.*'\]|.*)/s, '')
    .trim();
  const path = pathOf(node) + (attribute ? `/@${attribute}` : '');
  return { path, message: withWrittenPattern(reason, writtenPatterns).replace(/\.$/, '') };
}

function withWrittenPattern(message: string, writtenPatterns: ReadonlyMap<string, string>): string {
  const given = /(?<=by the pattern ').*(?='\.$)|(?<=The value ').*(?=' of the facet 'pattern')/s;
  return message.replace(given, (pattern) => writtenPatterns.get(pattern) ?? pattern);
}

/** A node's path by local names. libxml2's own path has `*` for an element in a default namespace. */
function pathOf(node: Node): string {
  if (!node || typeOf(node) === TYPE.document) return '';
  if (typeOf(node) === TYPE.attribute) return `${pathOf(parentOf(node))}/@${localNameOf(node)}`;
  if (!isElement(node)) return pathOf(parentOf(node));
  const name = localNameOf(node);
  const namesakes = namesakesOf(node);
  return `${pathOf(parentOf(node))}/${name}${namesakes.length > 1 ? `[${namesakes.indexOf(node) + 1}]` : ''}`;
}
