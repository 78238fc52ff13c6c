// Reads a `*.test.yaml` file.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { mappingsIn } from '../../config/files/mappings.js';
import { problemAt } from '../../config/files/part.js';
import { jsonSchemaOf, type JsonSchema } from '../../config/json-schema.js';
import { ConfigError, type ConfigSource, type Location, type Path } from '../../config/problems.js';
import { explain } from '../../config/schema-findings.js';
import { readText, readYaml } from '../../config/yaml.js';
import { exactNumber } from '../../formats/json.js';
import { guessedType } from '../forms.js';
import type { Call, Failure, Prepared, Request, Stub, Suite, SuiteOptions, Written } from '../suite.js';
import { loadTested } from './configuration.js';
import { Judge } from './judge.js';
import { bodyText, differencesOf, withoutOrigin } from './likeness.js';
import { testFileSchema, type Content, type TestFile, type WrittenRequest, type WrittenStub } from './schema.js';

type FileAt = (name: string) => Buffer;

export const testJsonSchema = (): JsonSchema => jsonSchemaOf(testFileSchema, 'Replyway tests');

/** Within a JSON body it stays a number. Anywhere else it is compared or sent as text. */
const readLongNumber = (digits: string, path: Path) =>
  path.slice(0, -1).some((key) => key === 'body' || key === 'includes') ? exactNumber(digits) : digits;

export async function readYamlSuite(file: string, options: SuiteOptions): Promise<Suite> {
  const source = readYaml(await readText(file), file, undefined, readLongNumber);
  const { data: written, error } = testFileSchema.safeParse(source.data);
  const findings = error ? explain(error.issues, source.data, testJsonSchema()) : [];
  const problems = [...source.problems, ...findings.map(({ path, message }) => problemAt(source, path, message))];
  if (!written || problems.length > 0) throw new ConfigError(problems);
  const fileAt = readBodyFiles(source);
  let loading: ReturnType<typeof loadTested> | undefined;
  const cases = written.tests.map(({ name, timeout }, index) => ({
    name,
    timeout,
    location: source.locate(['tests', index]) as Location,
    async prepare(): Promise<Prepared> {
      const { config, secrets } = await (loading ??= loadTested(file, written, source, options));
      const judge = new Judge(source, fileAt, { ...config.xpath.namespaces, ...written.namespaces });
      return { config, secrets, adviceFor, ...scriptOf(written, index, judge, fileAt) };
    },
  }));
  return { environment: written.env, cases };
}

function readBodyFiles(source: ConfigSource): FileAt {
  const files = new Map<string, Buffer>();
  const problems = [] as Failure[];
  for (const [{ file }, path] of mappingsIn(source.data)) {
    const isData = path.some((key) =>
      /^(body|includes|headers|values|token|env|secrets|namespaces)$/.test(String(key)),
    );
    if (typeof file !== 'string' || isData) continue;
    try {
      if (!files.has(file.trim())) files.set(file.trim(), readFileSync(resolve(source.directory, file.trim())));
    } catch (error) {
      problems.push(problemAt(source, [...path, 'file'], `cannot be read (${(error as NodeJS.ErrnoException).code})`));
    }
  }
  if (problems.length > 0) throw new ConfigError(problems);
  return (name) => files.get(name) as Buffer;
}

function scriptOf(file: TestFile, index: number, judge: Judge, fileAt: FileAt): Pick<Prepared, 'stubs' | 'play'> {
  const test = file.tests[index] as TestFile['tests'][number];
  const path = ['tests', index];
  const placed = (stubs: readonly WrittenStub[], within: Path) =>
    stubs.map((written, at) => ({
      written,
      stub: stubOf(written, fileAt),
      path: [...within, 'stubs', at],
      isOwn: within === path,
    }));
  const stubs = [...placed(test.stubs, path), ...placed(file.stubs, [])];
  const turns = [{ ...test, path }, ...test.then.map((turn, at) => ({ ...turn, path: [...path, 'then', at] }))];
  return {
    stubs: stubs.map(({ stub }) => stub),
    async play(stage) {
      const failures: Failure[] = [];
      for (const { request, expect, path } of turns)
        failures.push(
          ...(await judge.result(expect, await stage.send(requestOf(request, fileAt)), [...path, 'expect'])),
        );
      for (const { written, stub, path, isOwn } of stubs)
        failures.push(...(await judge.stub(written, stage.receivedBy(stub), path, isOwn)));
      return failures;
    },
  };
}

function adviceFor({ kind, name, facts }: Call): string {
  const address = kind === 'http' ? `${facts.method} ${withoutOrigin(name).replace(/\?.*/s, '')}` : name;
  return `add one under "stubs", such as { ${kind}: ${address} }`;
}

/** A JMS client seldom names a content type, so on a queue only JSON that is written as such gets one. */
function messageOf({ body, file, contentType, headers }: Content, isHttp: boolean, fileAt: FileAt): Written {
  const bytes = file === undefined ? Buffer.from(body === undefined ? '' : bodyText(body)) : fileAt(file);
  const isNamed = Object.keys(headers).some((name) => /^content[-_]?type$/i.test(name));
  const isGuessed = !isNamed && (isHttp || typeof body === 'object');
  return { body: bytes, headers, contentType: contentType ?? (isGuessed ? guessedType(bytes) : undefined) };
}

const splitAddress = (written: string) =>
  /^(?:([A-Z-]+) +)?(.*)$/s.exec(written)?.slice(1) as [string | undefined, string];

function requestOf(written: WrittenRequest, fileAt: FileAt): Request {
  if ('schedule' in written) return { kind: 'schedule', proxy: written.schedule };
  const message = messageOf(written, 'http' in written, fileAt);
  if ('http' in written) {
    const [method = (written.body ?? written.file) === undefined ? 'GET' : 'POST', path] = splitAddress(written.http);
    return {
      ...message,
      kind: 'http',
      method,
      path,
      port: written.port,
      claims: written.token,
      isSigned: written.signed,
    };
  }
  const { proxy, oneWay, correlationId, priority, type, group } = written;
  const [kind, name] = 'queue' in written ? (['queue', written.queue] as const) : (['topic', written.topic] as const);
  return { ...message, kind, name, proxy, oneWay, details: { correlationId, priority, type, group } };
}

/** Each piece between stars is looked for once, so no pattern is slow. */
function fitsPattern(pattern: string, text: string): boolean {
  const [first = '', ...pieces] = pattern.split('*');
  const last = pieces.pop();
  if (last === undefined) return text === pattern;
  let at = text.startsWith(first) ? first.length : Infinity;
  for (const piece of pieces) at = text.includes(piece, at) ? text.indexOf(piece, at) + piece.length : Infinity;
  return text.endsWith(last) && at <= text.length - last.length;
}

function isAddressed(written: WrittenStub, { kind, name, facts, isIncidental }: Call): boolean {
  if (!(kind in written)) return false;
  if (!('http' in written)) {
    const pattern = (written as Record<string, unknown>)[kind] as string;
    return fitsPattern(pattern, name) && (written.broker ?? facts.broker) === facts.broker;
  }
  const [method = facts.method, address] = splitAddress(written.http);
  const pattern = address
    .replace(/^(http:\/\/[^/]*):80(?=\/|$)|^(https:\/\/[^/]*):443(?=\/|$)/, '$1$2')
    .replace(/^\w+:\/\/[^/*]*$/, '$&/');
  // A stub for a backend is not meant for its token server, nor for its WSDL.
  if (isIncidental && pattern.includes('*')) return false;
  const url = isIncidental || pattern.includes('?') ? name : name.replace(/\?.*/s, '');
  return method === facts.method && fitsPattern(pattern, pattern.startsWith('/') ? withoutOrigin(url) : url);
}

function stubOf(written: WrittenStub, fileAt: FileAt): Stub {
  const { when = {}, times, fault, delay, reply } = written;
  const replies = reply?.map((one) => ({ ...messageOf(one, 'http' in written, fileAt), status: one.status }));
  return {
    times,
    takes: (call) => isAddressed(written, call) && differencesOf(when, call, fileAt).length === 0,
    answer: () => ({ fault, delay, replies }),
  };
}
