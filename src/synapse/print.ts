import { Document, isCollection, isPair, isScalar, visit, type YAMLMap, type YAMLSeq } from 'yaml';
import { ConfigError } from '../config/problems.js';
import type { SynapseSource } from './index.js';

const LINE_WIDTH = 120;
/** A list of steps, or a section of names, is never put on one line. */
const BLOCKS =
  /^(request|response|fault|then|else|default|onFault|cases|proxies|sequences|brokers|failover|roundRobin)$/;

/** The definitions as a person would write them. A secret, or a login that is a setting, becomes a reference. */
export function printYaml(source: SynapseSource): string {
  const { data, settings, problems = [] } = source.forImport();
  if (problems.length > 0) throw new ConfigError(problems);
  // One secret may hold another.
  const secrets = [...settings.secrets].sort(([one], [other]) => other.length - one.length);
  const document = new Document(data, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(place, scalar, ancestors) {
      if (place === 'key' || typeof scalar.value !== 'string') return;
      const keys = ancestors.filter(isPair).map(({ key }) => String(key));
      const isLogin = keys.includes('oauth2') || /^(username|password)$/.test(keys.at(-1) ?? '');
      const variable = isLogin && settings.fromEnvironment.get(scalar.value);
      scalar.value = variable ? `\${${variable}}` : withReferences(scalar.value, secrets);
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
  const toSet = [...settings.inFiles].filter((variable) => referred.has(variable));
  if (toSet.length === 0) return yaml;
  return `# Set these environment variables to their values in file.properties or .env: ${toSet.join(', ')}\n\n${yaml}`;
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
