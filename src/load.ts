// Reads a configuration of any format, and checks it.
import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { readSecret, type Environment } from './config/environment.js';
import { readConfigFiles, type ReadingOptions } from './config/files/index.js';
import { isMapping } from './config/files/mappings.js';
import { ConfigError, type ConfigSource, type Problem } from './config/problems.js';
import { notesOnBrokers } from './config/rules/brokers.js';
import type { Config, ConfigInput } from './config/schema/index.js';
import { suggestion } from './config/suggest.js';
import { everyStepOf, hasSteps } from './config/targets.js';
import { validate } from './config/validate.js';
import { readText } from './config/yaml.js';
import { isSecretName } from './proxy/secrets.js';
import { noteSuppliedSecrets } from './telemetry/configured-secrets.js';
import type { SynapseSource } from './wso2/translate/index.js';

export type { SynapseService, SynapseSource } from './wso2/translate/index.js';

export interface LoadOptions extends Omit<ReadingOptions, 'environment'> {
  /** Replaces `http.host`. */
  readonly host?: string;
  /** Replaces `http.port`. */
  readonly port?: number;
  /** Replaces `admin.port`. */
  readonly adminPort?: number;
  /** Replaces the URL of every broker, and defines `default` where there is none. */
  readonly broker?: string;
  /** PEM files that replace `http.tls`. */
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  /** Says that a load balancer ends TLS, so that a service which takes only HTTPS may be served in clear text. */
  readonly tlsEndsInFront?: boolean;
  /** Takes only the services or proxies of these names, and what they refer to. */
  readonly only?: readonly string[];
  /** False takes unset variables and secrets to be there. What comes of that can be checked, but not served. */
  readonly secrets?: boolean;
  /** Scripts that stand in for class mediators, each as `com.acme.Audit=audit.js`. */
  readonly class?: readonly string[];
  /** Runs a Synapse service that has a mediator which cannot run. A call that reaches that mediator fails. */
  readonly failUnsupported?: boolean;
  /** Where `${NAME}` is looked up. Defaults to the environment of the process. */
  readonly environment?: Environment;
}

export interface LoadedConfig {
  readonly config: Config;
  readonly files: readonly string[];
  readonly notes: readonly Problem[];
  /** Why it must not be served as it is, though nothing in it is wrong. */
  readonly obstacles: readonly Problem[];
}

const NEEDS_TLS =
  'this takes only HTTPS; run it with --tls-cert and --tls-key, or with --tls-ends-in-front if a load balancer ends TLS';

/**
 * Reads and checks a configuration file or Synapse project folder, or checks one given as an object. Throws a
 * ConfigError.
 */
export async function loadConfig(input: string | ConfigInput, options: LoadOptions = {}): Promise<LoadedConfig> {
  const follow = (files: readonly string[]) => files.forEach((file) => options.follow?.(file));
  follow([options.tlsCert ?? [], options.tlsKey ?? []].flat());
  try {
    const source = await readSource(input, options);
    follow(source.files);
    const loaded = await checkSource(source, options);
    follow(loaded.files);
    if (options.only && hasStore(loaded.config)) await keepSecretsForOthers(loaded.config, input, options);
    return loaded;
  } catch (error) {
    if (error instanceof ConfigError)
      follow([...error.files, ...error.problems.flatMap(({ location }) => location?.file ?? [])]);
    throw error;
  }
}

/** Throws a ConfigError. */
export async function checkSource(source: ConfigSource, options: LoadOptions): Promise<LoadedConfig> {
  const config = await validate({ ...source, data: withOverrides(source.data, options) });
  noteSuppliedSecrets(config, source.secrets ?? []);
  if (hasStore(config)) (await import('./wso2/stored-secrets.js')).keepSecretsThatAreRead(config, config);
  const ofFormulas = Object.values(config.proxies).some(hasSteps)
    ? (await import('./wso2/import/earlier-imports.js')).notesOnEarlierImport(config)
    : [];
  const notes = [...notesOnBrokers(config), ...ofFormulas].map(({ path, message }) => ({
    location: config.locate(path),
    message,
  }));
  const isSecured = config.http.tls !== undefined || options.tlsEndsInFront;
  const obstacles = isSecured ? [] : (source.needingTls ?? []).map((location) => ({ location, message: NEEDS_TLS }));
  return { config, files: [...source.files, ...config.files], notes: [...(source.notes ?? []), ...notes], obstacles };
}

const hasStore = (config: Config) => everyStepOf(config).some(({ kind }) => kind.name === 'store');

/** A store's consumer that `only` leaves out may run in another process, and needs its variables there too. */
async function keepSecretsForOthers(config: Config, input: string | ConfigInput, options: LoadOptions): Promise<void> {
  const { keepSecretsThatAreRead } = await import('./wso2/stored-secrets.js');
  const whole = await readSource(input, { ...options, only: undefined, secrets: false });
  // A project's other services may well be refused, so each of its processors is taken by itself.
  const processors = (whole as Partial<SynapseSource>).services?.filter(({ isProcessor }) => isProcessor);
  for (const source of processors ? await Promise.all(processors.map((one) => one.alone())) : [whole]) {
    try {
      keepSecretsThatAreRead(config, await validate({ ...source, data: withOverrides(source.data, options) }));
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
    }
  }
}

/** Reads any format into definitions, unchecked. */
export async function readSource(input: string | ConfigInput, options: LoadOptions): Promise<ConfigSource> {
  const reading = { ...options, environment: options.environment ?? process.env };
  if (typeof input !== 'string') return narrowed(await readYaml({ data: input }, reading), options);
  options.follow?.(input);
  const found = await stat(input).catch(() => undefined);
  const text = found && (found.isDirectory() || /\.car$/i.test(input)) ? undefined : await readText(input);
  if (text !== undefined && !/^\s*<(?!<)/.test(text) && !/\.xml$/i.test(input))
    return narrowed(await readYaml({ file: input, text }, reading), options);
  return (await import('./wso2/translate/index.js')).readSynapse(input, reading);
}

/** Reads YAML or an object, and notes the secrets that it may have been filled in with. */
async function readYaml(input: Parameters<typeof readConfigFiles>[0], options: ReadingOptions): Promise<ConfigSource> {
  // A shell's working directories have names that only look like a password's.
  const isSecret = (name: string) => isSecretName(name) && !/^(OLD)?PWD$/.test(name);
  const secrets = Object.entries(options.environment).flatMap(([name, value]) => (isSecret(name) && value) || []);
  const source = await readConfigFiles(input, {
    ...options,
    readSecret(path, written) {
      const text = (options.readSecret ?? readSecret)(path, written);
      secrets.push(text.trim());
      return text;
    },
  });
  return { ...source, secrets };
}

/** YAML with only the chosen proxies, and without the problems that the options excuse. */
function narrowed(source: ConfigSource, { only, secrets }: LoadOptions): ConfigSource {
  const { data } = source;
  const problems = source.problems.filter(({ path: [section, name] = [], isUnset }) => {
    const isLeftOut = only && section === 'proxies' && !only.includes(String(name));
    return !isLeftOut && !(secrets === false && isUnset);
  });
  if (!only || !isMapping(data) || !isMapping(data.proxies)) return { ...source, problems };
  const known = Object.keys(data.proxies);
  for (const name of only.filter((one) => !known.includes(one)))
    problems.push({
      location: source.locate(['proxies']),
      message: `there is no proxy "${name}"${suggestion(name, known)}`,
    });
  const proxies = Object.fromEntries(Object.entries(data.proxies).filter(([name]) => only.includes(name)));
  return { ...source, data: { ...data, proxies }, problems };
}

function withOverrides(data: unknown, { host, port, adminPort, broker, tlsCert, tlsKey }: LoadOptions): unknown {
  if (!isMapping(data)) return data;
  const patched = (section: unknown, patch: object) =>
    isMapping(section) ? { ...section, ...patch } : (section ?? patch);
  const result = { ...data };
  if (host !== undefined) result.http = patched(result.http, { host });
  if (port !== undefined) result.http = patched(result.http, { port });
  if (tlsCert ?? tlsKey) {
    result.http = patched(result.http, { tls: { cert: tlsCert && resolve(tlsCert), key: tlsKey && resolve(tlsKey) } });
  }
  if (adminPort !== undefined) result.admin = patched(data.admin, { port: adminPort });
  if (broker !== undefined) {
    const brokers = isMapping(data.brokers) && Object.keys(data.brokers).length > 0 ? data.brokers : { default: {} };
    result.brokers = Object.fromEntries(
      Object.entries(brokers).map(([name, settings]) => [name, patched(settings, { url: broker })]),
    );
  }
  return result;
}
