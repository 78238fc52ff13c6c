import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { loadConfig, readSource } from '../../src/load.ts';
import { formatProblem } from '../../src/config/problems.ts';
import { printYaml } from '../../src/wso2/import/print.ts';
import { bridgeFor, folderWith } from '../support/bridges.js';

export const definitions = (xml) => `<definitions xmlns="http://ws.apache.org/ns/synapse">\n${xml}\n</definitions>`;

export const proxy = (target, { name = 'P', transports = 'http', more = '' } = {}) =>
  `<proxy name="${name}" transports="${transports}"><target>${target}</target>${more}</proxy>`;

export const inSequence = (mediators) => `<inSequence>${mediators}</inSequence>`;
export const address = (uri, attributes = '', inner = '') =>
  `<endpoint><address uri="${uri}" ${attributes}>${inner}</address></endpoint>`;
export const property = (name, value, scope = 'default') =>
  `<property name="${name}" value="${value}" scope="${scope}"/>`;
export const parameter = (name, value) => `<parameter name="${name}">${value}</parameter>`;
export const OUT_ONLY = property('OUT_ONLY', true);

/** A payloadFactory of text, with an expression for each of `$1`, `$2` and so on. */
export const text = (format, ...expressions) =>
  `<payloadFactory media-type="text"><format>${format}</format><args>` +
  `${expressions.map((expression) => `<arg expression="${expression}"/>`).join('')}</args></payloadFactory>`;

export const fileOf = async (xml, files) =>
  join(await folderWith({ 'synapse.xml': definitions(xml), ...files }), 'synapse.xml');

/** A folder that holds `files` by their paths. */
export async function projectWith(files) {
  const folder = await folderWith();
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), content);
  }
  return folder;
}

/** The file of what `import` prints, in a folder of its own. */
export async function importOf(path, options = {}) {
  const file = join(await folderWith(), 'imported.yaml');
  await writeFile(file, printYaml(await readSource(path, options), { folder: dirname(file) }));
  return file;
}

/** Runs definitions as they are written, or as their import. `post` calls the proxy named P. */
export const run = async (form, xml, options) => runAt(form, await fileOf(xml), options);

/** The same for a file, an archive or a folder. */
export async function runAt(form, path, options) {
  const file = form === 'imported' ? await importOf(path, options) : path;
  const bridge = await bridgeFor(file, { port: 0, adminPort: 0, ...options });
  return Object.assign(bridge, {
    post: (type, body) => bridge.http.post('/services/P').type(type).buffer().send(body),
  });
}

/** The checked configuration and its notes, or else the problems, as lines without their folder. */
export function checked(path, options) {
  const lines = (problems) => problems.map((problem) => formatProblem(problem).replace(/^[^:]*\//, ''));
  return loadConfig(path, options).then(
    ({ config, notes }) => ({ ...config, directory: undefined, notes: lines(notes) }),
    (error) => (error.problems ? { problems: lines(error.problems) } : Promise.reject(error)),
  );
}
