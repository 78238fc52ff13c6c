import { Document, isCollection, isPair, isScalar, visit, type YAMLMap, type YAMLSeq } from 'yaml';
import type { SynapseSource } from './index.js';

const LINE_WIDTH = 120;
/** A list of steps, or a section of names, is never put on one line. */
const BLOCKS =
  /^(request|response|fault|then|else|default|onFault|cases|proxies|sequences|brokers|failover|roundRobin)$/;

/** The definitions as a person would write them. A secret, or a login from the environment, stays a reference to it. */
export function printYaml({ data, fromEnvironment, secrets }: SynapseSource): string {
  const document = new Document(data, { aliasDuplicateObjects: false });
  visit(document, {
    Pair(_index, { key, value }, ancestors) {
      if (!isScalar(key)) return;
      const depth = ancestors.filter(isCollection).length;
      if (isScalar(value) && typeof value.value === 'string') {
        const isInOAuth = ancestors.some((one) => isPair(one) && String(one.key) === 'oauth2');
        const variable =
          (isInOAuth || /^(username|password)$/.test(String(key.value))) && fromEnvironment.get(value.value);
        value.value = variable ? `\${${variable}}` : withReferences(value.value, secrets);
      }
      const isSection =
        depth === 1 || (depth === 2 && Object.hasOwn(data.proxies as object, String(key.value)) && !isShort(value));
      if (isCollection(value) && !isSection && !BLOCKS.test(String(key.value)) && isShort(value, depth))
        value.flow = true;
    },
  });
  const sections = document.contents as YAMLMap;
  for (const map of [sections, sections.get('proxies') as YAMLMap]) {
    for (const { key } of map.items.slice(1)) if (isScalar(key)) key.spaceBefore = true;
  }
  return document.toString({ lineWidth: 0, singleQuote: true, flowCollectionPadding: true });
}

/** Text that YAML reads back as it is, with a reference in the place of each secret. */
function withReferences(text: string, [first, ...others]: Iterable<readonly [string, string]>): string {
  if (!first) return text.replaceAll('${', () => '$${');
  const parts = text.split(first[0]).map((part) => withReferences(part, others));
  return parts.join(`\${${first[1]}}`);
}

/** It holds only plain values, and fits on its line. */
function isShort(value: unknown, depth = 0): value is YAMLMap | YAMLSeq {
  if (!isCollection(value)) return false;
  const plain = value.toJSON() as object;
  const isFlat = Object.values(plain).every((item) => typeof item !== 'object' && !String(item).includes('\n'));
  return isFlat && JSON.stringify(plain).length + depth * 2 + 24 < LINE_WIDTH;
}
