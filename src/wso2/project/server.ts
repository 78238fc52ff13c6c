// Reads a WSO2 server's `axis2.xml`, `deployment.toml` and `jndi.properties`.
import type { Location } from '../../config/problems.js';
import { parametersOf, type Parameter } from '../translate/transports/parameters.js';
import type { Project } from './index.js';
import { readProperties } from './properties.js';
import { Unsupported, type Report } from './report.js';
import { Tag } from './tag.js';

type Factories = Map<string, Parameter[]>;

/** What the server's own files say: connection factories, JNDI aliases and the HTTP port. */
export interface Server {
  readonly listeners: Factories;
  readonly senders: Factories;
  readonly rabbitmq: { readonly listeners: Factories; readonly senders: Factories };
  readonly jndi: Parameter[];
  /** Java's system properties. */
  readonly system: Map<string, string>;
  /** Those of them that stand for an environment variable or a secret, with its name. */
  readonly systemAliases: Map<string, string>;
  port?: number;
  /** The engine for `language="js"`, where the server is told one. */
  defaultScriptEngine?: string;
}

const SCRIPT_ENGINE = 'synapse.script.mediator.default.engine';

const STOCK_HANDLER = /^org\.wso2\.(micro|carbon)\.integrator\./;
/** Such a handler is often the check of logins, without which the services must not start unnoticed. */
const HANDLER_REFUSAL =
  'the server runs this Java handler on every message, and the bridge cannot; remove it from this file, and if it guards the services, import them and use auth in YAML';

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

/** The same for RabbitMQ, whose other parameters are `rabbitmq.` and the key with dots. */
const RABBITMQ_KEYS: Record<string, string> = {
  hostname: 'server.host.name',
  port: 'server.port',
  username: 'server.user.name',
  password: 'server.password',
  virtual_host: 'server.virtual.host',
  ssl_enable: 'connection.ssl.enabled',
  durable: 'queue.durable',
  queue_auto_declare: 'queue.autodeclare',
  exchange_auto_declare: 'exchange.autodeclare',
};

function parameterFor(transport: string, key: string): string {
  if (key.includes('.')) return key;
  if (transport === 'rabbitmq') return `rabbitmq.${RABBITMQ_KEYS[key] ?? key.replaceAll('_', '.')}`;
  const camelCase = key.replace(/(?:^|_)(.)/g, (_all, letter: string) => letter.toUpperCase());
  return TOML_KEYS[key] ?? `transport.jms.${camelCase}`;
}

/** Each transport's connection factories, for listening and for sending. */
const factoriesOf = (server: Server) =>
  [
    ['jms', 'listener', server.listeners],
    ['jms', 'sender', server.senders],
    ['rabbitmq', 'listener', server.rabbitmq.listeners],
    ['rabbitmq', 'sender', server.rabbitmq.senders],
  ] as const;

export async function readServer(project: Project, report: Report): Promise<Server> {
  const server: Server = {
    listeners: new Map(),
    senders: new Map(),
    rabbitmq: { listeners: new Map(), senders: new Map() },
    jndi: [],
    system: new Map(),
    systemAliases: new Map(),
  };
  const each = (name: string, read: (text: string, file: string) => void) => {
    const [file, ...others] = project.files.named(name);
    if (file) report.attempt(() => read(project.files.text(file), file));
    for (const other of others)
      report.note({ file: other, line: 1, column: 1 }, `this file is not read, since ${file} is`);
  };
  each('axis2.xml', (text, file) => readAxis2(Tag.parse(text, file), server));
  each('jndi.properties', (text, file) => server.jndi.push(...readProperties(text, file)));
  each('synapse.properties', (text, file) => {
    server.defaultScriptEngine = readProperties(text, file).find(({ name }) => name === SCRIPT_ENGINE)?.value;
  });
  each('synapse-handlers.xml', (text, file) => {
    for (const handler of Tag.parse(text, file).all('handler'))
      if (!STOCK_HANDLER.test(handler.peek('class') ?? '')) report.error(handler.location, HANDLER_REFUSAL);
  });
  // The server writes the others from this one, so it has the last word.
  const toml = project.files.named('deployment.toml').length > 0 ? await import('smol-toml') : undefined;
  each('deployment.toml', (text, file) => {
    try {
      const deployment: Deployment = toml?.parse(text) ?? {};
      readToml(deployment, text, file, server);
      for (const { class: name = '' } of [deployment.synapse_handlers ?? []].flat()) {
        const line = text.split('\n').findIndex((one) => one.includes(name)) + 1;
        if (!STOCK_HANDLER.test(name)) report.error({ file, line, column: 1 }, HANDLER_REFUSAL);
      }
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
  for (const [name, kind, factories] of factoriesOf(server)) {
    for (const group of transport(kind === 'listener' ? 'transportReceiver' : 'transportSender', name)?.all(
      'parameter',
    ) ?? []) {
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
  synapse_handlers?: { class?: string } | { class?: string }[];
  server?: { offset?: unknown };
  system?: { parameter?: unknown };
  synapse_properties?: unknown;
  transport?: {
    jms?: Record<string, { name?: string; parameter?: unknown }[] | undefined>;
    rabbitmq?: Record<string, { name?: string; parameter?: unknown }[] | undefined>;
    jndi?: { queue?: unknown; topic?: unknown };
    http?: { listener?: { port?: unknown } };
  };
}

function readToml(deployment: Deployment, text: string, file: string, server: Server): void {
  const { server: own, system, transport } = deployment;
  const lines = text.split('\n');
  const lineOf = (isWanted: (line: string) => boolean, from = 0) =>
    Math.max(
      from,
      lines.findIndex((line, index) => index >= from && !/^\s*#/.test(line) && isWanted(line)),
    );
  const at = (index: number): Location => ({ file, line: index + 1, column: 1 });
  for (const [protocol, kind, factories] of factoriesOf(server)) {
    let start = -1;
    for (const { name = 'default', parameter } of [transport?.[protocol]?.[kind] ?? []].flat()) {
      start = lineOf((line) => line.includes(`transport.${protocol}.${kind}]`), start + 1);
      const parameters = flatten(parameter).map(([key, value]) => ({
        name: parameterFor(protocol, key),
        value,
        location: at(lineOf((line) => line.includes(key), start)),
      }));
      factories.set(name, parameters);
    }
  }
  for (const type of ['queue', 'topic'] as const) {
    const location = at(lineOf((line) => line.includes(`transport.jndi.${type}`)));
    server.jndi.push(
      ...flatten(transport?.jndi?.[type], `${type}.`).map(([name, value]) => ({ name, value, location })),
    );
  }
  for (const [name, value] of flatten(system?.parameter)) {
    const alias = /^\$(?:env|sys|secret)?\{([\w.-]+)\}$/.exec(value)?.[1];
    if (alias) server.systemAliases.set(name, alias);
    else server.system.set(name, value);
  }
  server.defaultScriptEngine =
    new Map(flatten(deployment.synapse_properties)).get(SCRIPT_ENGINE) ?? server.defaultScriptEngine;
  // Micro Integrator shifts every port by 10 unless it is told otherwise.
  const port = Number(transport?.http?.listener?.port ?? 8280) + Number(own?.offset ?? 10);
  if (Number.isInteger(port)) server.port = port;
}
