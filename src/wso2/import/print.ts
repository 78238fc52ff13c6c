// Prints a translated project as YAML.
import { Document, isCollection, isScalar, visit, type YAMLMap, type YAMLSeq } from 'yaml';
import type { Problem } from '../../config/problems.js';
import type { SynapseSource } from '../translate/index.js';
import { maskSettings, withoutValues } from './references.js';

const LINE_WIDTH = 120;
/** A list of steps, or a section of names, is never put on one line. */
const BLOCKS =
  /^(request|response|fault|then|else|default|onFault|cases|proxies|sequences|brokers|failover|roundRobin)$/;

/** The definitions as a person would write them. Every setting becomes a reference, in a note too. */
export function printYaml(original: SynapseSource, onNote?: (note: Problem) => void): string {
  const { source, masks, notes } = maskSettings(original);
  const { data, settings } = source;
  for (const { location, message } of [...withoutValues(source.notes ?? [], original), ...notes])
    onNote?.({ location, message: masks.withReferences(message).replaceAll('$${', () => '${') });
  const document = new Document(data, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(place, scalar) {
      const [text, written] = [String(scalar.value), masks.withReferences(String(scalar.value))];
      if (place !== 'key' && written !== text) scalar.value = written;
    },
    Pair(_index, { key, value }, ancestors) {
      if (!isScalar(key)) return;
      const depth = ancestors.filter(isCollection).length;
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
  const yaml = document.toString({ lineWidth: 0, singleQuote: true, flowCollectionPadding: true });
  const referred = new Set([...yaml.matchAll(/(?:\$\{|\benv\.)(\w+)/g)].map(([, variable]) => variable));
  const toSet = [...settings.inFiles.keys()].filter((variable) => referred.has(variable));
  const remarks = [...masks.outlines].map(
    ([variable, outline]) =>
      `# Set a variable for each part of ${variable}, which is ${masks.withReferences(outline).replace(/[\r\n]+/g, ' ')}\n`,
  );
  if (toSet.length > 0)
    remarks.unshift(
      `# Set these environment variables to their values in file.properties or .env: ${toSet.join(', ')}\n`,
    );
  return remarks.length > 0 ? `${remarks.join('')}\n${yaml}` : yaml;
}

/** It holds only plain values, and fits on its line. */
function isShort(value: unknown, depth = 0): value is YAMLMap | YAMLSeq {
  if (!isCollection(value)) return false;
  const plain = value.toJSON() as object;
  const isFlat = Object.values(plain).every((item) => typeof item !== 'object' && !String(item).includes('\n'));
  return isFlat && JSON.stringify(plain).length + depth * 2 + 24 < LINE_WIDTH;
}
