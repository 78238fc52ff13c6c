import type { Finding } from '../problems.js';
import type { Config } from '../schema/index.js';
import { checkHttp } from './http.js';
import { checkJms } from './jms.js';

/** What no single value shows: references between parts, and combinations that cannot be right. */
export function checkRules(config: Config, declaredBrokers: readonly string[]): Promise<Finding[]> {
  return Promise.resolve([...checkHttp(config), ...checkJms(config, declaredBrokers)]);
}
