// JSONata, changed as it is loaded so that it takes a fifth of the time. Its package is pinned for these edits.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { compileFunction } from 'node:vm';
import type published from 'jsonata';
import { LIGHT, needWorkerIf } from '../workers/workload.js';

const EDITS: [RegExp, string][] = [
  // It awaits every operation, for the sake of asynchronous functions, and we give it none.
  [/\basync (?=function|\()|\bawait |Promise\.all(?=\()/g, ''],
  // It looks for a debugger's hooks at every operation.
  [/\w+\.lookup\(Symbol\.for\('[\w.]+'\)\)/g, 'undefined'],
  // These objects are the same, but V8 would keep each as a hash table.
  [/Object\.create\(null\)/g, 'Object.setPrototypeOf({}, null)'],
  // To limit the length of sequences, it makes a function for each one.
  [/(?<=sequence\.push = )function\(\.\.\.items\) \{.*?apply\(sequence, items\);\s*\}/gs, 'pushIfLight'],
];

function pushIfLight(this: unknown[], item: unknown): void {
  needWorkerIf(this.length >= LIGHT.nodes);
  this[this.length] = item;
}

function load(): unknown {
  const [filename, module] = [createRequire(import.meta.url).resolve('jsonata'), { exports: {} }];
  const source = EDITS.reduce((text, edit) => text.replace(...edit), readFileSync(filename, 'utf8'));
  const given = { module, exports: module.exports, pushIfLight };
  Reflect.apply(compileFunction(source, Object.keys(given), { filename }), undefined, Object.values(given));
  return module.exports;
}

export interface Compiled extends Pick<published.Expression, 'ast'> {
  evaluate(input: unknown, bindings?: object): unknown;
}

export const jsonata = load() as (source: string, options?: published.JsonataOptions) => Compiled;
