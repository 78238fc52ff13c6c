import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { configJsonSchema } from '../../src/config/json-schema.js';
import { loadStepKinds } from '../../src/mediation/definitions.js';
import { testJsonSchema } from '../../src/testing/yaml/suite.js';
import { replyway } from '../support/bridge-process.js';
import { folderWith } from '../support/bridges.js';
import { root } from '../support/processes.js';

const files = readdirSync(join(root, 'samples'), { recursive: true }).map((name) => join('samples', String(name)));
const testFiles = files.filter((file) => file.endsWith('.test.yaml'));

it('every sample has a test file, and passes it', async () => {
  const configurations = files.filter((file) =>
    /replyway\.yaml$|^samples\/synapse\/[^/]*(?<!\.test\.yaml)$/.test(file),
  );
  expect(configurations.map((file) => `${file.replace(/\.\w+$/, '')}.test.yaml`).sort()).toEqual(testFiles.sort());
  const { code, stdout } = await replyway(['test', 'samples'], { cwd: root });
  expect(code, stdout).toBe(0);
  for (const file of testFiles) expect(stdout).toContain(`${file}\n  ok`);
});

it('an editor can check main, included and test files by the JSON Schemas', async () => {
  await loadStepKinds();
  const [isConfig, isTest] = [configJsonSchema(), testJsonSchema()].map((schema) =>
    new Ajv2020({ strict: false, unicodeRegExp: true }).compile(schema),
  );
  expect(isConfig({ include: ['p/*.yaml'], defaults: { timeout: '5s', to: { broker: 'a' } } })).toBe(true);
  expect(isConfig({ proxies: { a: { from: { http: '/' }, to: { queue: 'q' }, skipDefaults: 'from.auth' } } })).toBe(
    true,
  );
  expect(isConfig({ sequences: { a: ['drop'] } })).toBe(true);
  expect(isConfig({ defaults: { timout: '5s' } })).toBe(false);
  expect(testFiles.filter((file) => !isTest(parse(readFileSync(join(root, file), 'utf8'))))).toEqual([]);
  expect(isTest({ tests: [{ name: 'a', request: { http: '/' }, expect: { state: 200 } }] })).toBe(false);
});

describe('init', () => {
  it('writes a configuration that is valid, a test that passes, and their schemas for an editor', async () => {
    const cwd = await folderWith();
    expect((await replyway(['init', 'my shop'], { cwd })).stdout).toContain('replyway test "my shop"');
    expect((await replyway(['check', 'my shop/replyway.yaml'], { cwd })).code).toBe(0);
    expect(await replyway(['test'], { cwd })).toMatchObject({ code: 0, stdout: expect.stringContaining('3 passed') });
    for (const file of ['replyway.yaml', 'replyway.test.yaml'].map((name) => join(cwd, 'my shop', name))) {
      const [, schema] = /\$schema=(\S+)/.exec(readFileSync(file, 'utf8'));
      expect(schema).toMatch(/^\.replyway\//);
      expect(existsSync(fileURLToPath(new URL(schema, pathToFileURL(file))))).toBe(true);
    }
  });

  it('writes nothing where one of its files exists', async () => {
    const cwd = await folderWith({ 'replyway.test.yaml': 'mine' });
    expect(await replyway(['init'], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('nothing was written'),
    });
    expect(readdirSync(cwd)).toEqual(['replyway.test.yaml']);
    expect(readFileSync(join(cwd, 'replyway.test.yaml'), 'utf8')).toBe('mine');
  });
});
