// Finds test files, and reads each in its own format.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { normalize } from 'node:path';
import { decodeBuffer } from 'encoding-sniffer';
import { MAX_FILE_BYTES } from '../wso2/project/archive.js';
import { listFiles } from '../wso2/project/files.js';
import type { Suite, SuiteOptions } from './suite.js';

const YAML_TEST = /\.test\.ya?ml$/i;

function isWso2Suite(file: string): boolean {
  if (!/\.xml$/i.test(file) || statSync(file).size > MAX_FILE_BYTES) return false;
  const text = decodeBuffer(readFileSync(file), { defaultEncoding: 'utf-8', maxBytes: 160 });
  return /^\s*<unit-test[\s>/]/.test(text.replace(/<!--.*?(-->|$)|<\?.*?(\?>|$)/gs, ''));
}

const isTestFile = (file: string) => YAML_TEST.test(file) || isWso2Suite(file);

function testFilesAt(path: string): string[] {
  const stem = path.replace(/\.\w+$|[\\/]+$/, '');
  const beside = [`${stem}.test.yaml`, `${stem}.test.yml`].filter(existsSync);
  if (statSync(path).isDirectory()) return [...listFiles(path).filter(isTestFile), ...beside];
  return isTestFile(path) ? [path] : beside;
}

/** A path is a test file, a folder to search, or a configuration whose test file lies beside it. */
export function findTestFiles(paths: readonly string[]): string[] {
  const found = paths.flatMap((path) => {
    if (!existsSync(path)) throw new Error(`${path} does not exist`);
    const files = testFilesAt(path);
    if (files.length > 0) return files;
    throw new Error(`${path} has no tests; they are files named *.test.yaml, and WSO2's <unit-test> suites`);
  });
  return [...new Set(found.map(normalize))];
}

/** Throws a ConfigError. */
export async function readSuite(file: string, options: SuiteOptions): Promise<Suite> {
  if (YAML_TEST.test(file)) return (await import('./yaml/suite.js')).readYamlSuite(file, options);
  return (await import('./wso2/suite.js')).readWso2Suite(file, options);
}
