// Runs every rule on a configuration that fits the schema.
import type { Finding, Path } from '../problems.js';
import type { Config } from '../schema/index.js';
import { checkBrokerProperties } from './broker-properties.js';
import { checkBrokers } from './brokers.js';
import { checkHttp } from './http.js';
import { checkJms } from './jms.js';
import { checkMediation } from './mediation.js';
import { checkSchedules } from './schedules.js';
import { checkShutdown } from './shutdown.js';

/** What no single value shows: references between parts, and combinations that cannot be right. */
export async function checkRules(
  config: Config,
  declaredBrokers: readonly string[],
  writtenPath: (path: Path) => Path,
): Promise<Finding[]> {
  const findings = [
    ...checkHttp(config),
    ...checkShutdown(config),
    ...checkBrokers(config),
    ...checkJms(config, declaredBrokers),
    ...checkBrokerProperties(config),
    ...(await checkSchedules(config)),
    ...(await checkMediation(config)),
  ].map(({ path, message }) => ({ path: writtenPath(path), message }));
  // A sequence or a facade's step that several proxies use is judged once for each.
  return [...new Map(findings.map((finding) => [JSON.stringify(finding), finding])).values()];
}
