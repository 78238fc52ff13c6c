// The `replyway init` command.
import { lstatSync } from 'node:fs';
import { copyFile, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const STARTER = new URL('../../samples/starter/', import.meta.url);
const SCHEMAS = new URL('../../config/', import.meta.url);
const FILES = ['replyway.yaml', 'replyway.test.yaml'];
const SCHEMA_FILES = ['replyway.schema.json', 'replyway.test.schema.json'];
const COPIED_SCHEMAS = '.replyway';

/** Writes the starter sample into a folder. If one of its files is there already, it writes none. */
export async function init(folder: string): Promise<void> {
  const taken = FILES.map((name) => join(folder, name)).filter((file) => lstatSync(file, { throwIfNoEntry: false }));
  if (taken.length > 0)
    throw new Error(`${taken.join(' and ')} would be overwritten, so nothing was written; give init another folder`);
  await mkdir(folder, { recursive: true });
  const schemas = installedSchemasFrom(folder) ?? (await copySchemasInto(folder));
  for (const name of FILES) {
    const text = await readFile(new URL(name, STARTER), 'utf8');
    await writeFile(join(folder, name), text.replace('../../config/', `${schemas}/`), { flag: 'wx' });
    console.log(`wrote ${join(folder, name)}`);
  }
  const quoted = (path: string) => (/^[\w./\\:-]+$/.test(path) ? path : JSON.stringify(path));
  console.log(
    `\nTest it:   replyway test ${quoted(folder)}\nServe it:  replyway run ${quoted(join(folder, 'replyway.yaml'))} --watch`,
  );
}

/** The relative path to the package's schemas, if the package is in a folder above, and so in the same project. */
function installedSchemasFrom(folder: string): string | undefined {
  const path = relative(resolve(folder), fileURLToPath(SCHEMAS)).replaceAll(sep, '/');
  return /^(\.\.\/)*(node_modules\/replyway\/)?config$/.test(path) ? path : undefined;
}

/** A path to a package elsewhere would hold only on this machine, so an editor is given copies. */
async function copySchemasInto(folder: string): Promise<string> {
  const copies = join(folder, COPIED_SCHEMAS);
  await mkdir(copies, { recursive: true });
  for (const name of SCHEMA_FILES) await copyFile(new URL(name, SCHEMAS), join(copies, name));
  console.log(`wrote ${copies}, with the schemas for your editor`);
  return COPIED_SCHEMAS;
}
