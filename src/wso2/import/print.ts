// Prints a translated project as YAML that a person would write.
import { Alias, Document, isCollection, isPair, isScalar, Pair, Scalar, YAMLMap, YAMLSeq, type Node } from 'yaml';
import { ConfigError, type Problem } from '../../config/problems.js';
import { SettingText } from '../project/setting-text.js';
import { annotationOf } from '../translate/annotations.js';
import { Duration } from '../translate/duration.js';
import { Evaluated } from '../translate/expressions/expression.js';
import { FileName } from '../translate/file-name.js';
import type { SynapseSource } from '../translate/index.js';
import type { Mapping } from '../translate/steps.js';
import { Anchors } from './anchors.js';
import { commentText, Licences } from './comments.js';
import { References, withoutReferences, withoutValues } from './references.js';

const LINE_WIDTH = 120;
const INDENT_WIDTH = 2;
/** For the colon, the brackets and the quotes of a line. */
const ROOM_FOR_SIGNS = 10;
/** A list of steps, or a section of names, is never put on one line. */
const BLOCKS = /^(request|response|fault|then|else|default|onFault|onInvalid|onFalse|steps|cases|failover|roundRobin)$/;
/** The sections whose entries have a blank line between them. */
const SPACED = /^(proxies|sequences)$/;

/** Where a part stands. */
interface Place {
  /** The keys that lead to it. */
  readonly keys: readonly string[];
  /** It is inside a part that has an anchor. An alias there would count once for each alias of that part. */
  readonly isInAnchor: boolean;
}

interface PrintOptions {
  /** The folder that the YAML is for. Without one, files are named by their full paths. */
  readonly folder?: string;
  readonly onNote?: (note: Problem) => void;
}

const OF_FILE_NAMES = 'Files are named from the folder in which the import ran, so keep this file there.';

/** Every setting becomes a reference, in a note too. Throws a ConfigError where one would have to be printed. */
export function printYaml(original: SynapseSource, { folder, onNote }: PrintOptions = {}): string {
  const { definitions, settings, problems, notes = [] } = original.forImport();
  if (problems.length > 0) throw new ConfigError(withoutValues(problems, settings));
  const references = new References(settings);
  const writer = new Writer(references, folder);
  const opening = writer.licences.takeFrom(annotationOf(definitions).before ?? []);
  const document = new Document();
  document.contents = writer.nodeFor(definitions, { keys: [], isInAnchor: false });
  const print = () => document.toString({ lineWidth: 0, singleQuote: true, flowCollectionPadding: true });
  const yaml = print();
  const report = references.reportOn(yaml.replace(/^\s*#.*$|[&*][\w.-]+/gm, ''));
  if (report.refusals.length > 0) throw new ConfigError(report.refusals);
  for (const note of [...withoutValues(notes, settings), ...report.notes]) onNote?.(note);
  const instructions = [...references.instructionsFor(yaml), ...(writer.hasRelativeNames ? [OF_FILE_NAMES] : [])];
  document.commentBefore = commentText([...instructions, ...writer.licences.texts, ...opening]) ?? null;
  return print();
}

/** Turns typed definitions into the nodes of a YAML document. */
class Writer {
  readonly licences = new Licences();
  hasRelativeNames = false;
  readonly #anchors = new Anchors();

  constructor(
    private readonly references: References,
    private readonly folder: string | undefined,
  ) {}

  nodeFor(part: unknown, place: Place): Node {
    if (part instanceof Duration) return this.nodeFor(part.text, place);
    if (part instanceof SettingText) return scalarFor(this.references.write(part));
    if (part instanceof Evaluated) return this.nodeFor(part.print(), place);
    if (part instanceof FileName) return this.nodeFor(this.#nameOf(part), place);
    if (typeof part === 'string') return scalarFor(withoutReferences(part));
    if (typeof part !== 'object' || part === null) return new Scalar(part);
    const node = Array.isArray(part) ? this.#listFor(part, place) : this.#namedMapFor(part as Mapping, place);
    if (isCollection(node) && !hasComments(node) && (annotationOf(part).isBrief || fitsOnLine(node, place)))
      node.flow = true;
    return node;
  }

  #nameOf(file: FileName): string {
    if (this.folder === undefined) return file.fullPath;
    this.hasRelativeNames = true;
    return file.relativeTo(this.folder);
  }

  #listFor(items: readonly unknown[], place: Place): YAMLSeq {
    const list = new YAMLSeq();
    let pending = annotationOf(items).before ?? [];
    for (const item of items) {
      const node = this.nodeFor(item, { ...place, keys: [...place.keys, '-'] });
      // A comment on a step's first key would stand between the dash and that key.
      const firstKey = node instanceof YAMLMap ? (node.items[0]?.key as Scalar | undefined) : undefined;
      const own = this.#comment([...pending, ...this.#commentsAbove(item, node)]);
      node.commentBefore = [own, firstKey?.commentBefore].filter(Boolean).join('\n') || undefined;
      if (firstKey) firstKey.commentBefore = undefined;
      list.items.push(node);
      pending = annotationOf(item).after ?? [];
    }
    list.comment = this.#comment(pending);
    return list;
  }

  #namedMapFor(part: Mapping, place: Place): YAMLMap | Alias {
    const { name } = annotationOf(part);
    if (!name) return this.#mapFor(part, Object.keys(part), place);
    const earlier = place.isInAnchor ? undefined : this.#anchors.earlier(name, part);
    if (!earlier) {
      const map = this.#mapFor(part, Object.keys(part), { ...place, isInAnchor: true });
      return Object.assign(map, { anchor: this.#anchors.add(name, part) });
    }
    if (earlier.added.length === 0) return new Alias(earlier.anchor);
    const map = this.#mapFor(part, earlier.added, place);
    map.items.unshift(new Pair(new Scalar('<<'), new Alias(earlier.anchor)));
    return map;
  }

  #mapFor(part: Mapping, keys: readonly string[], place: Place): YAMLMap {
    const map = new YAMLMap();
    const [section = '', inner] = place.keys;
    const isSpaced = place.keys.length === 0 || (SPACED.test(section) && inner === undefined);
    for (const name of keys) {
      const value = part[name];
      const node = this.nodeFor(value, { ...place, keys: [...place.keys, name] });
      const key = new Scalar(name);
      key.commentBefore = this.#comment(this.#commentsAbove(value, node).filter((comment) => comment !== name));
      key.spaceBefore = isSpaced && map.items.length > 0;
      map.items.push(new Pair(key, node));
    }
    return map;
  }

  /** What is said of an endpoint stands where it is written out, and not at each use. */
  #commentsAbove(part: unknown, node: Node): readonly string[] {
    const { about = [], before = [] } = annotationOf(part);
    const isWrittenOut = isCollection(node) && node.anchor !== undefined;
    return Array.isArray(part) ? about : [...before, ...(isWrittenOut ? about : [])];
  }

  #comment(comments: readonly string[]): string | undefined {
    return commentText(this.licences.takeFrom([...new Set(comments)]));
  }
}

/** Text with both kinds of quote is a block, in which neither is escaped. */
function scalarFor(text: string): Scalar {
  const scalar = new Scalar(text);
  if (text.includes("'") && text.includes('"') && /^[{[]/.test(text)) scalar.type = Scalar.BLOCK_LITERAL;
  return scalar;
}

const innerNodesOf = ({ items }: YAMLMap | YAMLSeq) =>
  items.flatMap((item): unknown[] => (isPair(item) ? [item.key, item.value] : [item])) as Node[];

const hasComments = (node: YAMLMap | YAMLSeq): boolean =>
  Boolean(node.comment) ||
  innerNodesOf(node).some((inner) => inner.commentBefore || (isCollection(inner) && hasComments(inner)));

/** Whether it is the value of a key, holds only plain values, and is short. */
function fitsOnLine(node: YAMLMap | YAMLSeq, { keys }: Place): boolean {
  const last = keys.at(-1) ?? '-';
  const isSection = keys.length < 2 || (keys.length === 2 && SPACED.test(keys[0] ?? ''));
  const isBranch = keys.at(-2) === 'parallel';
  if (isSection || isBranch || last === '-' || BLOCKS.test(last)) return false;
  const inner = innerNodesOf(node);
  const texts = inner.map((one) => (isScalar(one) ? String(one.value) : one instanceof Alias ? one.source : '\n'));
  const isFlat = !texts.some((text) => text.includes('\n')) && !inner.some((one) => isScalar(one) && one.type);
  const width = keys.length * INDENT_WIDTH + last.length + (node.anchor?.length ?? 0) + texts.join(", '").length;
  return isFlat && width + ROOM_FOR_SIGNS < LINE_WIDTH;
}
