// Links a script from the text that was read at load. Node's own loader would keep the first version for ever, and in
// a new worker read whatever the file holds by then. Only workers load this.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { SourceTextModule, SyntheticModule, type Module } from 'node:vm';
import { reasonOf } from '../../proxy/fault.js';
import { lineAt, placeIn, type Documents } from '../documents.js';

/** A script's own modules. Packages, and CommonJS, are loaded by Node. */
const OWN_MODULE = /^\.\.?\/.*\.(m?js|json)$/;

/** The modules that each script imports. Node does not keep them alive, and crashes if one is collected before it has run. */
const importsOf = new WeakMap<Module, Module[]>();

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

  async function packageModule(specifier: string, parent: string): Promise<Module> {
    try {
      const url = import.meta.resolve(specifier, parent);
      return moduleOf((await import(url)) as Record<string, unknown>, url);
    } catch (error) {
      const reason = reasonOf(error).replace(` imported from ${fileURLToPath(parent)}`, '');
      throw new Error(`${placeOfImport(specifier, parent)}: ${reason}`);
    }
  }

  const main = ownModule(documents.main);
  const imported: Module[] = [];
  importsOf.set(main, imported);
  await main.link(async (specifier, { identifier: parent }) => {
    const isOwn = OWN_MODULE.test(specifier);
    const module = isOwn ? ownModule(new URL(specifier, parent).href) : await packageModule(specifier, parent);
    imported.push(module);
    return module;
  });
  if (!Object.getOwnPropertyNames(main.namespace).includes('default'))
    throw new Error(`${placeIn(documents, documents.main)} needs "export default (message, context) => …"`);
  return main;
}
