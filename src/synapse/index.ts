import type { Environment } from '../config/environment.js';
import type { ConfigSource, Location, Path } from '../config/problems.js';
import { translateEndpoint } from './endpoints.js';
import { refusalOf } from './mediators/index.js';
import { Project, SERVICES } from './project.js';
import { Report } from './report.js';
import { readServer } from './server.js';
import { translateService } from './service-flow.js';
import { translateApi, translateInbound, translateMain, translateProxy } from './services.js';
import type { Tag } from './tag.js';
import { tidy } from './tidy.js';
import { Translation, type Mapping, type Step } from './translation.js';

export interface SynapseSource extends ConfigSource {
  readonly data: Mapping;
  /** The environment variable that each value came from. */
  readonly fromEnvironment: ReadonlyMap<string, string>;
}

const TRANSLATORS: Record<string, (tag: Tag, translation: Translation) => void> = {
  proxy: translateProxy,
  api: translateApi,
  inboundEndpoint: translateInbound,
};

/** Reads a Synapse file or project folder into the definitions that a YAML file would hold. */
export async function readSynapse(path: string, environment: Environment, broker?: string): Promise<SynapseSource> {
  const report = new Report();
  const project = new Project(path, report);
  const server = await readServer(project, report);
  const translation = new Translation(project, server, report, broker, environment);
  const start: Location = project.roots[0]?.location ?? { file: path, line: 1, column: 1 };

  for (const tag of project.artifacts.filter(({ name }) => SERVICES.includes(name))) {
    report.attempt(() => tag.translate(() => TRANSLATORS[tag.name]?.(tag, translation)));
  }
  report.attempt(() => translateMain(translation));
  const servesNothing = Object.keys(translation.proxies).length === 0 && report.errors.length === 0;
  if (project.roots.length === 0 && servesNothing) report.error(start, 'there is no Synapse configuration here');
  else if (servesNothing)
    report.note(
      start,
      'nothing here takes requests; give the folder that holds the proxy, API or inbound endpoint too',
    );
  for (const tag of project.artifacts) report.attempt(() => tag.isRead || accountFor(tag, servesNothing, translation));
  for (const root of project.roots) root.reportUnread(report);

  const data = assemble(translation);
  const locate = (wanted: Path): Location => {
    let [part, location]: [unknown, Location] = [data, start];
    for (const key of wanted) {
      part = (part as Record<PropertyKey, unknown> | undefined)?.[key];
      location = (typeof part === 'object' && part && translation.origins.get(part)) || location;
    }
    return location;
  };
  const { errors: problems, notes } = report;
  return {
    data,
    directory: project.directory,
    files: [...project.files],
    locate,
    problems,
    // What is left of a service that could not be translated would only mislead.
    unresolved: problems.length > 0 ? [[]] : [],
    notes,
    needingTls: translation.needingTls,
    fromEnvironment: translation.fromEnvironment,
  };
}

/** Says why an artifact that no service uses is left out. Where there is no service, it is still checked. */
function accountFor(tag: Tag, isChecked: boolean, translation: Translation): void {
  const { name, location } = tag;
  if (/^(messageStore|messageProcessor|task|eventSource)$/.test(name)) tag.refuse(refusalOf(name));
  if (isChecked && name === 'sequence') {
    // Nothing says how it is used, so one that sends a request on is taken for an inSequence.
    const inside = [...tag.read().descendants()].map((one) => one.name);
    const role = inside.includes('endpoint') || inside.includes('loopback') ? 'inSequence' : 'faultSequence';
    const { request, to } = translateService({ tag, from: { http: '/' }, [role]: tag }, translation);
    const steps = [...(request as Step[]), ...(to ? [{ send: to }] : [])];
    if (role === 'inSequence') translation.sequenceName(tag.attribute('name') ?? name, steps);
  } else if (isChecked && name === 'endpoint') {
    const sending = {
      oneWay: false,
      jms: {},
      to: 'http://localhost',
      placeholderFor: () => 'name',
      setProperty: (property: Tag) => property.done(),
    };
    translateEndpoint(tag.read(), sending, translation);
  } else {
    const isSetting = /^(registry|taskManager|import|priorityExecutor)$/.test(name);
    translation.report.note(
      location,
      isSetting ? `<${name}> has no effect here` : `no service uses this ${name}, so it is left out`,
    );
    tag.done();
  }
}

function assemble(translation: Translation): Mapping {
  const { server, proxies, sequences, namespaces, readsPayload, jmsEndpoints } = translation;
  const { brokers, locations, names } = translation.brokers.finish();
  for (const [broker, location] of locations) translation.from({ location }, broker);
  for (const endpoint of jmsEndpoints) endpoint.broker = names.get(endpoint.broker as string);
  const http = server.port === undefined || server.port === 8280 ? undefined : { port: server.port };
  const xpath = readsPayload ? { root: 'envelope', namespaces } : undefined;
  return tidy({ http, brokers, xpath, proxies, sequences });
}
