// The XML elements of a Synapse file, as the translation reads them.
import type { Element, Node } from '@xmldom/xmldom';
import { childElements, parseXml, writeXml, XmlError } from '../../config/xml-file.js';
import type { Location } from '../../config/problems.js';
import { commentsOn, commentsClosing } from './comments.js';
import { Unsupported, type Report } from './report.js';

/** Stands in for a bare ampersand while the text is parsed, and moves no column. */
const AMPERSAND = '\ue002';

/** Attributes for people and editors. */
const REMARKS = /^(description|locked|xmlns(:.*)?|xsi:.*)$/;

/**
 * An element of a configuration file. It remembers what has been read of it, so that `reportUnread` can name the
 * rest, and nothing is skipped silently.
 */
export class Tag {
  readonly name: string;
  readonly location: Location;
  /** Its children are mediators, so one that was not read is one that no message reaches. */
  holdsMediators: boolean;
  /** The comments that go with it, and then its description. */
  readonly remarks: readonly string[];
  /** The comments after its last child. */
  readonly closingRemarks: readonly string[];
  /** It was made from a template, whose parameters may have put a reference to a setting in any value. */
  isFromTemplate = false;
  #state: 'unread' | 'read' | 'done' = 'unread';
  readonly #readAttributes = new Set<string>();
  readonly #children: Tag[];

  private constructor(
    private readonly element: Element,
    file: string,
  ) {
    this.name = element.localName ?? '';
    this.holdsMediators = /^(s|inS|outS|faultS)equence$/.test(this.name);
    this.location = { file, line: element.lineNumber ?? 1, column: element.columnNumber ?? 1, element: this.name };
    this.#children = childElements(element).map((child) => new Tag(child, file));
    const description = this.#children.find(({ name, children }) => name === 'description' && children.length === 0);
    const described = [element.getAttribute('description')?.trim(), description?.text];
    this.remarks = [...commentsOn(element), ...described.flatMap((text) => text || [])].map(restore);
    this.closingRemarks = commentsClosing(element).map(restore);
  }

  /** Takes a bare `&` for itself, as addresses are often pasted so. */
  static parse(text: string, file: string): Tag {
    const [before = '', garbled] = text
      .replace(/<!--.*?(-->|$)/gs, (comment) => comment.replaceAll('\ufffd', '?'))
      .split('\ufffd', 2);
    if (garbled !== undefined) {
      const lines = before.split('\n');
      const location = { file, line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
      throw new Unsupported(location, 'this character is not valid UTF-8; name the encoding in the XML declaration');
    }
    try {
      const masked = text.replace(/&(?!(amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)/g, AMPERSAND);
      // Pasting leaves blank lines before the declaration, where XML allows none.
      const source = masked.replace(
        /^(\s+)(<\?xml\s[^>]*>)/,
        (_all, blank: string, declaration: string) => blank + declaration.replace(/\S/g, ' '),
      );
      return new Tag(parseXml(source, true).documentElement as Element, file);
    } catch (error) {
      if (!(error instanceof XmlError)) throw error;
      throw new Unsupported({ file, line: error.line, column: error.column }, restore(error.message));
    }
  }

  /** An element that the translator writes itself. What is said of it is said of this one's line. */
  madeUp(xml: string): Tag {
    const { file, line, column } = this.location;
    return Tag.parse('\n'.repeat(line - 1) + ' '.repeat(column - 1) + xml, file);
  }

  get namespace(): string | null {
    return this.element.namespaceURI;
  }

  get isRead(): boolean {
    return this.#state !== 'unread';
  }

  /** It is read part by part, and is not taken whole, as a payload is, or set aside. */
  get isOpen(): boolean {
    return this.#state === 'read';
  }

  get text(): string {
    return restore(this.element.textContent ?? '').trim();
  }

  /** The line on which that text starts. */
  get textLine(): number {
    const first = [...this.element.childNodes].find(({ nodeValue }) => nodeValue?.trim());
    return (
      (first?.lineNumber ?? this.location.line) + (/^\s*/.exec(first?.nodeValue ?? '')?.[0].match(/\n/g)?.length ?? 0)
    );
  }

  /** The children, which the caller must `read` one by one. */
  get children(): Tag[] {
    return this.#children.filter(({ name }) => name !== 'description');
  }

  read(): this {
    if (this.#state === 'unread') this.#state = 'read';
    return this;
  }

  /** Forgets which elements have been read, for another translation. */
  reset(): void {
    if (!this.isRead && this.name !== 'definitions') return;
    for (const tag of [this, ...this.descendants()]) tag.#state = 'unread';
  }

  /** Nothing in it needs a further word. */
  done(): this {
    this.#state = 'done';
    return this;
  }

  /** It needed no word in one use, and is now read for another. */
  reopen(): void {
    this.#state = 'read';
  }

  all(name: string): Tag[] {
    return this.#children.filter((child) => child.name === name).map((child) => child.read());
  }

  child(name: string): Tag | undefined {
    return this.#children.find((child) => child.name === name)?.read();
  }

  /** Exactly as it is written. */
  raw(name: string): string | undefined {
    this.#readAttributes.add(name);
    const value = this.element.getAttribute(name);
    return value === null ? undefined : restore(value);
  }

  /** An attribute, which does not count as read for that. */
  peek(name: string): string | undefined {
    return this.element.getAttribute(name)?.trim();
  }

  /** Undefined where it is missing or blank. */
  attribute(name: string): string | undefined {
    return this.raw(name)?.trim() || undefined;
  }

  required(name: string): string {
    return this.attribute(name) ?? this.refuse(`<${this.name}> needs the attribute "${name}"`);
  }

  namespaceOf(prefix: string): string | undefined {
    return restore(this.element.lookupNamespaceURI(prefix) ?? '') || undefined;
  }

  /** Its child elements as XML that stands alone, without comments and indentation. */
  innerXml(): string {
    return this.#children.map((child) => child.xml()).join('');
  }

  /** The same for the element itself. */
  xml(): string {
    const tidy = (node: Node) => {
      const isLayout = childElements(node).length > 0;
      for (const child of [...node.childNodes]) {
        if (child.nodeType === 8 || (isLayout && child.nodeType === 3 && !child.nodeValue?.trim()))
          node.removeChild(child);
        else tidy(child);
      }
    };
    tidy(this.element);
    return writeXml(this.done().element)
      .replace(/<!\[CDATA\[.*?\]\]>/gs, restore)
      .replaceAll(AMPERSAND, '&amp;');
  }

  *descendants(): Generator<Tag> {
    for (const child of this.#children) {
      yield child;
      yield* child.descendants();
    }
  }

  /** What is inside an element that fails was never read, and needs no second report. */
  translate<Result>(work: () => Result): Result {
    try {
      this.read();
      return work();
    } catch (error) {
      this.done();
      throw error;
    }
  }

  refuse(message: string): never {
    throw new Unsupported(this.done().location, message);
  }

  reportUnread(report: Report): void {
    if (this.#state !== 'read') return;
    for (const { name, value } of this.element.attributes) {
      if (this.#readAttributes.has(name) || REMARKS.test(name) || value === 'disable' || value === '') continue;
      report.note(this.location, `the attribute "${name}" of <${this.name}> has no effect here`);
    }
    for (const child of this.children) {
      if (child.isRead) child.reportUnread(report);
      else if (this.holdsMediators)
        report.note(child.location, `no message reaches <${child.name}>, so it is left out`);
      else
        report.error(
          child.location,
          `<${child.name}> in <${this.name}> is not supported; remove it, or leave this service on WSO2`,
        );
    }
  }

  /** States that name a tag are compared as JSON. */
  toJSON(): Location {
    return this.location;
  }
}

const restore = (text: string) => text.replaceAll(AMPERSAND, '&');

/** The children of these elements, but for those of a `log`, whose `<property>` sets nothing. */
export const possibleSetters = (tags: readonly Tag[]): Tag[] =>
  tags.filter(({ name }) => name !== 'log').flatMap(({ children }) => children);
