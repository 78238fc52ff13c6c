// The `replyway check` command.
import { checkSource, readSource, type LoadOptions, type SynapseSource } from '../load.js';
import { ConfigError, formatNote, formatProblem, isWithin, type ConfigSource } from '../config/problems.js';
import { valueAt } from '../config/schema-findings.js';
import { oneLine } from './terminal.js';

/** Rejects with a ConfigError that lists every problem. Of several Synapse services, it says which would run. */
export async function check(file: string, options: LoadOptions): Promise<void> {
  const source = await readSource(file, options);
  const { services: all = [] } = source as Partial<SynapseSource>;
  const services = all.length > 1 ? all : [];
  const outcome = await outcomeOf(source, options);
  const isValid = !(outcome instanceof ConfigError);
  if (isValid) for (const note of [...outcome.notes, ...outcome.obstacles]) console.log(formatNote(note));
  let passed = 0;
  for (const service of services) {
    const own = isValid ? outcome : await outcomeOf(service.alone(), options);
    const problems = own instanceof ConfigError ? own.problems : [];
    if (problems.length === 0) passed++;
    console.log(`${problems.length === 0 ? 'ok     ' : 'refused'}  ${service.kind} ${oneLine(service.name)}`);
    for (const problem of problems) console.log(`         ${formatProblem(problem)}`);
  }
  if (!isValid) {
    const advice = passed > 0 ? '; --only takes services by name' : '';
    if (services.length > 0) console.log(`${passed} of ${services.length} services can run${advice}\n`);
    throw outcome;
  }
  // One that needs an unset value is cut out of the checked configuration.
  const cutOut = Object.keys(valueAt(source.data, ['proxies']) ?? {}).filter((name) =>
    source.unresolved?.some((path) => isWithin(path, ['proxies', name])),
  );
  const count = new Set([...Object.keys(outcome.config.proxies), ...cutOut]).size;
  console.log(`${file} is valid: ${count} ${count === 1 ? 'proxy' : 'proxies'}`);
}

const outcomeOf = (source: ConfigSource, options: LoadOptions) =>
  checkSource(source, options).catch((error: Error) => (error instanceof ConfigError ? error : Promise.reject(error)));
