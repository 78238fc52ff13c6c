// The last stage of a translation: it shortens the typed definitions, and then prints their values.
import { SettingText } from '../../project/setting-text.js';
import { annotate } from '../annotations.js';
import { Duration } from '../duration.js';
import { allowEmptyVariables } from '../endpoints/empty-variables.js';
import { Evaluated } from '../expressions/expression.js';
import { FileName } from '../file-name.js';
import type { Mapping, Proxy, Sequences } from '../steps.js';
import type { Translation } from '../translation.js';
import { everyList } from '../walking.js';
import { dropUnreadState } from './bookkeeping.js';
import { dropIdleConversions } from './conversions.js';
import { liftCommonEndings } from './endings.js';
import { layOut } from './layout.js';
import { needsLeniency } from './leniency.js';
import { joinEqualSequences, nameSequences, shareCommonSteps } from './sequences.js';
import { dropEmpty, flattenGathering, isCollection, mergeNeighbours } from './tidy.js';
import { declareUnsetVariables } from './unset-reads.js';

/** A whole configuration, whose expressions, durations and settings are not yet text. */
export interface Definitions extends Mapping {
  readonly proxies: Record<string, Proxy>;
  readonly sequences?: Sequences;
}

export function finish(translation: Translation, isForImport: boolean): Definitions {
  const { proxies, sequences, report } = translation;
  everyList(proxies, sequences).forEach(flattenGathering);
  if (report.errors.length === 0) {
    shorten(translation);
    allowEmptyVariables(translation);
    declareUnsetVariables(translation);
    translation.readsPayload ||= needsLeniency(translation);
  }
  for (const steps of everyList(proxies, sequences)) {
    // That reads better in YAML. A trace or a fault needs each mediator's own line.
    if (isForImport) mergeNeighbours(steps, translation);
    steps.forEach(layOut);
  }
  return assemble(translation);
}

/** Branches may end alike only once their bookkeeping is gone, and a variable may be unread only once they have met. */
function shorten(translation: Translation): void {
  const { proxies, sequences } = translation;
  for (let hasShrunk = true; hasShrunk;) {
    for (const steps of everyList(proxies, sequences)) liftCommonEndings(steps, translation);
    hasShrunk = dropUnreadState(translation);
    joinEqualSequences(translation);
  }
  everyList(proxies, sequences).forEach(dropIdleConversions);
  joinEqualSequences(translation);
  shareCommonSteps(translation);
}

function assemble(translation: Translation): Definitions {
  const { project, server, proxies, namespaces, readsPayload, jmsEndpoints } = translation;
  const { brokers, locations, names } = translation.brokers.finish();
  for (const [broker, location] of locations) translation.from({ location }, broker);
  for (const endpoint of jmsEndpoints) endpoint.broker = names.get(endpoint.broker as string);
  const http = server.port === undefined || server.port === 8280 ? undefined : { port: server.port };
  const xpath = readsPayload ? { root: 'envelope', namespaces } : undefined;
  const definitions = { http, brokers, xpath, proxies, sequences: nameSequences(translation) };
  dropEmpty(definitions);
  const before = project.roots.flatMap(({ name, remarks }) => (name === 'definitions' ? remarks : []));
  return annotate(definitions, { before });
}

/** Definitions as a YAML file would hold them, with the value of each setting. */
export function printed(part: unknown): unknown {
  if (part instanceof Evaluated) return part.print();
  if (part instanceof Duration) return part.text.value;
  if (part instanceof SettingText) return part.value;
  if (part instanceof FileName) return part.fullPath;
  if (Array.isArray(part)) return part.map(printed);
  if (!isCollection(part)) return part;
  return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, printed(value)]));
}
