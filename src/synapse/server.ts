import type { Location } from '../config/problems.js';
import { parametersOf, type Parameter } from './parameters.js';
import type { Project } from './project/index.js';
import { readProperties } from './project/properties.js';
import { Unsupported, type Report } from './report.js';
import { Tag } from './tag.js';

type Factories = Map<string, Parameter[]>;

/** What the server's own files say: connection factories, JNDI aliases and the HTTP port. */
export interface Server {
  readonly listeners: Factories;
  readonly senders: Factories;
  readonly jndi: Parameter[];
  /** Java's system properties. */
  readonly system: Map<string, string>;
  port?: number;
}

/** The keys of deployment.toml whose parameter is not `transport.jms.` and the key in camel case. */
const TOML_KEYS: Record<string, string> = {
  initial_naming_factory: 'java.naming.factory.initial',
  provider_url: 'java.naming.provider.url',
  naming_security_principal: 'java.naming.security.principal',
  naming_security_credential: 'java.naming.security.credentials',
  connection_factory_name: 'transport.jms.ConnectionFactoryJNDIName',
  username: 'transport.jms.UserName',
  default_reply_destination: 'transport.jms.ReplyDestination',
  default_reply_destination_type: 'transport.jms.ReplyDestinationType',
  durable_subscriber_client_id: 'transport.jms.DurableSubscriberClientID',
  transactionality: 'transport.Transactionality',
};

export async function readServer(project: Project, report: Report): Promise<Server> {
  const server: Server = { listeners: new Map(), senders: new Map(), jndi: [], system: new Map() };
  const each = (name: string, read: (text: string, file: string) => void) => {
    const [file, ...others] = project.files.named(name);
    if (file) report.attempt(() => read(project.files.text(file), file));
    for (const other of others)
      report.note({ file: other, line: 1, column: 1 }, `this file is not read, since ${file} is`);
  };
  each('axis2.xml', (text, file) => readAxis2(Tag.parse(text, file), server));
  each('jndi.properties', (text, file) => server.jndi.push(...readProperties(text, file)));
  // The server writes the other two from this one, so it has the last word.
  const toml = project.files.named('deployment.toml').length > 0 ? await import('smol-toml') : undefined;
  each('deployment.toml', (text, file) => {
    try {
      readToml(toml?.parse(text) ?? {}, text, file, server);
    } catch (error) {
      if (!(toml && error instanceof toml.TomlError)) throw error;
      // The rest of its message quotes the file, secrets and all.
      throw new Unsupported({ file, line: error.line, column: error.column }, error.message.replace(/\n.*/s, ''));
    }
  });
  return server;
}

function readAxis2(root: Tag, server: Server): void {
  const transport = (kind: string, name: string) => root.all(kind).find((tag) => tag.attribute('name') === name);
  for (const [kind, factories] of [
    ['transportReceiver', server.listeners],
    ['transportSender', server.senders],
  ] as const) {
    for (const group of transport(kind, 'jms')?.all('parameter') ?? []) {
      if (group.children.length > 0) factories.set(group.required('name'), parametersOf(group));
    }
  }
  const port = parametersOf(transport('transportReceiver', 'http')).find(({ name }) => name === 'port');
  if (port && /^\d+$/.test(port.value)) server.port = Number(port.value);
}

/** The values of a table, with dotted keys joined again. */
function flatten(table: unknown, prefix = ''): [string, string][] {
  return Object.entries(table ?? {}).flatMap(([key, value]): [string, string][] =>
    typeof value === 'object' ? flatten(value, `${prefix}${key}.`) : [[prefix + key, String(value)]],
  );
}

interface Deployment {
  server?: { offset?: unknown };
  system?: { parameter?: unknown };
  transport?: {
    jms?: Record<string, { name?: string; parameter?: unknown }[] | undefined>;
    jndi?: { queue?: unknown; topic?: unknown };
    http?: { listener?: { port?: unknown } };
  };
}

function readToml({ server: own, system, transport }: Deployment, text: string, file: string, server: Server): void {
  const lines = text.split('\n');
  const lineOf = (isWanted: (line: string) => boolean, from = 0) =>
    Math.max(
      from,
      lines.findIndex((line, index) => index >= from && !/^\s*#/.test(line) && isWanted(line)),
    );
  const at = (index: number): Location => ({ file, line: index + 1, column: 1 });
  for (const [kind, factories] of [
    ['listener', server.listeners],
    ['sender', server.senders],
  ] as const) {
    let start = -1;
    for (const { name = 'default', parameter } of [transport?.jms?.[kind] ?? []].flat()) {
      start = lineOf((line) => line.includes(`transport.jms.${kind}]`), start + 1);
      const parameters = flatten(parameter).map(([key, value]) => {
        const camelCase = key.replace(/(?:^|_)(.)/g, (_all, letter: string) => letter.toUpperCase());
        const full = key.includes('.') ? key : (TOML_KEYS[key] ?? `transport.jms.${camelCase}`);
        return { name: full, value, location: at(lineOf((line) => line.includes(key), start)) };
      });
      factories.set(name, parameters);
    }
  }
  for (const type of ['queue', 'topic'] as const) {
    const location = at(lineOf((line) => line.includes(`transport.jndi.${type}`)));
    server.jndi.push(
      ...flatten(transport?.jndi?.[type], `${type}.`).map(([name, value]) => ({ name, value, location })),
    );
  }
  for (const [name, value] of flatten(system?.parameter)) server.system.set(name, value);
  // Micro Integrator shifts every port by 10 unless it is told otherwise.
  const port = Number(transport?.http?.listener?.port ?? 8280) + Number(own?.offset ?? 10);
  if (Number.isInteger(port)) server.port = port;
}
