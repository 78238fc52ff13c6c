// The `replyway import` command.
import { readSource, type LoadOptions } from '../load.js';
import { ConfigError, formatNote } from '../config/problems.js';
import type { SynapseSource } from '../wso2/translate/index.js';
import { printYaml } from '../wso2/import/print.js';
import { withoutValues } from '../wso2/import/references.js';
import { validate } from '../config/validate.js';

/** Prints the YAML on standard output and the notes on standard error. With any problem it prints no YAML. */
export async function importSynapse(path: string, options: LoadOptions): Promise<void> {
  const source = await readSource(path, options);
  if (!('forImport' in source)) throw new Error(`${path}:1:1: this is not Synapse XML or a project folder`);
  await validate(source).catch((error: unknown) => {
    throw error instanceof ConfigError
      ? new ConfigError(withoutValues(error.problems, (source as SynapseSource).forImport().settings))
      : error;
  });
  const unsecured = (source.needingTls ?? []).map((location) => ({
    location,
    message: 'this takes only HTTPS; add http.tls to the YAML',
  }));
  const yaml = printYaml(source as SynapseSource, {
    folder: process.cwd(),
    onNote: (note) => console.error(formatNote(note)),
  });
  for (const note of unsecured) console.error(formatNote(note));
  process.stdout.write(yaml);
}
