// The `replyway init` command.
import { lstatSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join, relative, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const STARTER = new URL('../../samples/starter/', import.meta.url);
const SCHEMAS = new URL('../../config/', import.meta.url);
const FILES = ['replyway.yaml', 'replyway.test.yaml'];

/** Writes the starter sample into a folder. If one of its files is there already, it writes none. */
export async function init(folder: string): Promise<void> {
  const taken = FILES.map((name) => join(folder, name)).filter((file) => lstatSync(file, { throwIfNoEntry: false }));
  if (taken.length > 0)
    throw new Error(`${taken.join(' and ')} would be overwritten, so nothing was written; give init another folder`);
  await mkdir(folder, { recursive: true });
  for (const name of FILES) {
    const text = await readFile(new URL(name, STARTER), 'utf8');
    await writeFile(
      join(folder, name),
      text.replace('../../config/', () => schemasFrom(folder)),
      { flag: 'wx' },
    );
    console.log(`wrote ${join(folder, name)}`);
  }
  const quoted = (path: string) => (/^[\w./\\:-]+$/.test(path) ? path : JSON.stringify(path));
  console.log(
    `\nTest it:   replyway test ${quoted(folder)}\nServe it:  replyway run ${quoted(join(folder, 'replyway.yaml'))} --watch`,
  );
}

/** Where an editor finds the schemas: a relative path if the package is in a folder above, and so in the same project. */
function schemasFrom(folder: string): string {
  const path = relative(resolve(folder), fileURLToPath(SCHEMAS)).replaceAll(sep, '/');
  const isInProject = /^(\.\.\/)*(node_modules\/replyway\/)?config$/.test(path);
  return isInProject ? `${path}/` : `${pathToFileURL(resolve(folder, path)).href}/`;
}
