// Links a script from the text that was read at load. Node's own loader would keep the first version for ever, and in
// a new worker read whatever the file holds by then. Only workers load this.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { SourceTextModule, SyntheticModule, type Module } from 'node:vm';
import { reasonOf } from '../../proxy/fault.js';
import { lineAt, placeIn, type Documents } from '../documents.js';

/** A script's own modules. Packages, and CommonJS, are loaded by Node. */
const OWN_MODULE = /^\.\.?\/.*\.(m?js|json)$/;

function moduleOf(exports: Record<string, unknown>, identifier: string): Module {
  const module = new SyntheticModule(
    Object.keys(exports),
    () => Object.entries(exports).forEach(([name, value]) => module.setExport(name, value)),
    { identifier },
  );
  return module;
}

/** The line of a syntax error. V8's error has none, but `node --check` prints it. */
function lineOfMistake(source: string): string | undefined {
  const options = { input: source, encoding: 'utf8', env: {} } as const;
  return /^\[stdin\]:(\d+)/m.exec(spawnSync(process.execPath, ['--input-type=module', '--check'], options).stderr)?.[1];
}

/** Resolves with the main module, linked and not yet run. Rejects with the place of a mistake. */
export async function linkScript(documents: Documents, read: (url: string) => string): Promise<Module> {
  const modules = new Map<string, Module>();

  function compile(url: string): Module {
    const source = read(url);
    try {
      if (url.endsWith('.json')) return moduleOf({ default: JSON.parse(source) }, url);
      return new SourceTextModule(source, {
        identifier: url,
        initializeImportMeta: (meta) => (meta.url = url),
        importModuleDynamically: (specifier) => import(import.meta.resolve(specifier, url)) as Promise<Module>,
      });
    } catch (error) {
      const line = url.endsWith('.json') ? undefined : lineOfMistake(source);
      throw new Error(`${placeIn(documents, url, line)}: ${reasonOf(error)}`);
    }
  }

  function ownModule(url: string): Module {
    const module = modules.get(url) ?? compile(url);
    modules.set(url, module);
    return module;
  }

  const placeOfImport = (specifier: string, url: string) =>
    placeIn(documents, url, lineAt(read(url), read(url).indexOf(specifier)));

  const main = ownModule(documents.main);
  await main.link(async (specifier, { identifier: parent }) => {
    if (OWN_MODULE.test(specifier)) return ownModule(new URL(specifier, parent).href);
    try {
      const url = import.meta.resolve(specifier, parent);
      return moduleOf((await import(url)) as Record<string, unknown>, url);
    } catch (error) {
      const reason = reasonOf(error).replace(` imported from ${fileURLToPath(parent)}`, '');
      throw new Error(`${placeOfImport(specifier, parent)}: ${reason}`);
    }
  });
  if (!Object.getOwnPropertyNames(main.namespace).includes('default'))
    throw new Error(`${placeIn(documents, documents.main)} needs "export default (message, context) => …"`);
  return main;
}
