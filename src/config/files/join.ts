// Makes one configuration of a main file and those that it includes.
import { setMember } from '../../formats/json.js';
import type { ConfigSource, Path, ReadProblem } from '../problems.js';
import { valueAt } from '../schema-findings.js';
import { DefaultLogins } from './default-logins.js';
import { applyDefaults } from './defaults.js';
import type { Includes } from './includes.js';
import { isMapping, type Mapping } from './mappings.js';
import { Origins } from './origins.js';
import { problemAt } from './part.js';
import { checkReach } from './reach.js';

/** The sections to which each file may add names. Any other is written in one file. */
const SHARED = /^(proxies|sequences|brokers|xpath|xpath\.namespaces)$/;
const OF_ONE_FILE = /^(\$schema|include|defaults)$/;

export function joinParts(main: ConfigSource, { parts, problems: found, notes }: Includes): ConfigSource {
  const origins = new Origins(main);
  // A file that could not be included may be where the defaults would have reached.
  const problems: ReadProblem[] = found.length > 0 ? [...found] : checkReach(parts);

  function add(joined: Mapping, own: Mapping, within: Path, source: ConfigSource): void {
    for (const [key, value] of Object.entries(own)) {
      const path = [...within, key];
      if (OF_ONE_FILE.test(path.join('.'))) continue;
      const isShared = SHARED.test(path.join('.'));
      // A section whose last entry was removed says nothing.
      if (isShared && value === null) continue;
      if (isShared && !isMapping(value)) problems.push(problemAt(source, path, 'must be a mapping'));
      else if (!Object.hasOwn(joined, key)) {
        setMember(joined, key, isShared ? {} : value);
        origins.add(path, source);
      } else if (!isShared && !(within[0] === 'xpath' && joined[key] === value)) {
        const first = origins.locate(path);
        const message = `is already defined${first ? ` at ${first.file}:${first.line}` : ''}`;
        problems.push(problemAt(source, path, message));
      }
      if (isShared && isMapping(value)) add(joined[key] as Mapping, value, path, source);
    }
  }

  const data: Mapping = {};
  const logins = new DefaultLogins();
  const rootOf = (part: unknown) => valueAt(part, ['xpath', 'root']);
  for (const part of parts) {
    problems.push(...part.source.problems);
    add(data, part.data, [], part.source);
    problems.push(...applyDefaults(part, origins, logins));
    if (part.source !== main && rootOf(part.data) === 'envelope' && rootOf(main.data) === undefined) {
      const message = 'changes the meaning of XPath in every file, so the main file must say the same';
      problems.push(problemAt(part.source, ['xpath', 'root'], message));
    }
  }
  problems.push(...logins.problems());
  if (isMapping(main.data) && 'include' in main.data) data.proxies ??= {};
  const files = parts.flatMap(({ source }) => source.files);
  return {
    data,
    directory: main.directory,
    files,
    locate: origins.locate,
    problems,
    unresolved: origins.unresolved,
    notes,
  };
}
