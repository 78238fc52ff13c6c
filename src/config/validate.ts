// Turns definitions into a checked configuration, by the schema and then the rules.
import { loadStepKinds } from '../mediation/definitions.js';
import { fitConcurrencyToBatches } from './batch-concurrency.js';
import { fitConcurrencyToCopies } from './copy-concurrency.js';
import { resolveQueueNames } from './messaging/queue-names.js';
import {
  byLocation,
  ConfigError,
  formatPath,
  isUnresolved,
  isWithin,
  type ConfigSource,
  type Finding,
  type Path,
} from './problems.js';
import { checkRules } from './rules/index.js';
import { explain, valueAt } from './schema-findings.js';
import { configSchema, type Config } from './schema/index.js';
import { readTlsFiles } from './tls-files.js';

/** Checks definitions without connecting to anything. Throws a ConfigError that holds every problem. */
export async function validate(source: ConfigSource): Promise<Config> {
  if (mayHaveSteps(source.data)) await loadStepKinds();
  const result = configSchema.safeParse(source.data);
  // A mistake is explained from the whole schema.
  if (result.error) await loadStepKinds();
  const findings = result.error ? explain(result.error.issues, source.data) : [];
  const parsed = result.data ?? salvage(source.data, findings);
  // What follows from a mistake that is already reported would only mislead.
  const isEcho = ({ path }: Finding) => findings.some((earlier) => isWithin(path, earlier.path));
  const more = parsed ? readTlsFiles(parsed, source.directory) : [];
  const facades = Object.values(parsed?.proxies ?? {}).some(({ from }) => 'openapi' in from)
    ? await (await import('./openapi/facades.js')).expandFacades(parsed?.proxies ?? {}, source)
    : undefined;
  const writtenPath = facades?.writtenPath ?? ((path: Path) => path);
  // `locate` is not enumerable, so that two configurations that say the same are equal.
  const located = { value: (path: Path) => source.locate(writtenPath(path)) };
  const proxies = facades?.proxies ?? parsed?.proxies;
  const whole = parsed && { ...parsed, proxies, directory: source.directory, files: new Set(facades?.files) };
  const config = whole && (Object.defineProperty(whole, 'locate', located) as Config);
  if (config) {
    const declaredBrokers = Object.keys(valueAt(source.data, ['brokers']) ?? {});
    more.push(...resolveQueueNames(config));
    for (const { oauth2 } of Object.values(config.brokers)) if (oauth2) oauth2.proxy ??= config.outboundProxy;
    fitConcurrencyToCopies(config, source.data);
    // A WSO2 project has its listeners' own numbers.
    if (config.xpath.root !== 'envelope') fitConcurrencyToBatches(config, source.data);
    const ofRules = await checkRules(config, declaredBrokers, writtenPath);
    // A target with a mistake has been cut out, and is not missing.
    const isSound = ({ path }: Finding) => !findings.some((earlier) => isWithin(earlier.path, path.slice(0, 2)));
    more.push(...(facades?.findings.filter(isSound) ?? []), ...ofRules);
    findings.push(...more.filter((finding) => !isEcho(finding)));
  }
  const problems = findings
    .filter(({ path }) => !isUnresolved(source, path))
    .map(({ path, message }) => ({
      location: source.locate(path),
      message: `${formatPath(path) || 'the configuration'} ${message}`,
    }))
    .concat([...source.problems, ...(facades?.problems ?? [])].map(({ location, message }) => ({ location, message })))
    .sort(byLocation);
  if (!config || problems.length > 0) throw new ConfigError(problems, [...(config?.files ?? [])]);
  return config;
}

function mayHaveSteps(data: unknown): boolean {
  const holders = [data, ...Object.values((valueAt(data, ['proxies']) ?? {}) as Record<string, unknown>)];
  const keys = ['sequences', 'request', 'response', 'fault', 'operations'];
  return holders.some((holder) => keys.some((key) => valueAt(holder, [key]) !== undefined));
}

/** Parses what is left once the faulty parts are cut out, so that the rules can report on it in the same run. */
function salvage(original: unknown, firstFindings: readonly Finding[]) {
  const data = structuredClone(original);
  let findings = firstFindings;
  while (findings.length > 0) {
    const cuts = findings.map(({ path }) => (valueAt(data, path) === undefined ? path.slice(0, -1) : path));
    for (const path of cuts) {
      // An item of a list takes the list with it, because a gap would renumber the others.
      const cut = path.slice(0, path.findLastIndex((key) => typeof key !== 'number') + 1);
      const key = cut.at(-1);
      if (key === undefined) return undefined;
      Reflect.deleteProperty(valueAt(data, cut.slice(0, -1)) ?? {}, key);
    }
    const result = configSchema.safeParse(data);
    if (result.success) return result.data;
    findings = explain(result.error.issues, data);
  }
  return undefined;
}
