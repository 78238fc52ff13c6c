// Translates a whole WSO2 project, or the services that are chosen from it.
import type { Environment } from '../../config/environment.js';
import type { Follow } from '../../config/files/index.js';
import { ConfigError, type ConfigSource, type Location, type Problem } from '../../config/problems.js';
import { suggestion } from '../../config/suggest.js';
import { validate } from '../../config/validate.js';
import { loadStepKinds } from '../../mediation/definitions.js';
import { nameOf, Project } from '../project/index.js';
import { Report } from '../project/report.js';
import { readServer, type Server } from '../project/server.js';
import { Settings } from '../project/settings.js';
import type { Tag } from '../project/tag.js';
import { Usage } from '../project/usage.js';
import { allowHosts } from './endpoints/hosts.js';
import { translateEndpoint } from './endpoints/index.js';
import { EMPTY } from './expressions/expression.js';
import { FailingPlaces, type Causes } from './failing-places.js';
import { finish, printed, type Definitions } from './finishing/index.js';
import { joinEqualSequences } from './finishing/sequences.js';
import { locateIn } from './locating.js';
import { refusalOf } from './mediators/index.js';
import { translateApi } from './services/apis.js';
import { isHttpInbound, translateHttpInbound } from './services/http-inbound.js';
import { ownCallsOf, type OwnCall } from './services/own-calls.js';
import { translateProcessor } from './services/processors.js';
import { translateService } from './services/service-flow.js';
import { translateInbound, translateMain, translateProxy } from './services/services.js';
import { translateTask } from './services/tasks.js';
import type { Mapping } from './steps.js';
import { Translation } from './translation.js';
import { echoConfirmed } from './transports/rabbitmq.js';
import { everyList } from './walking.js';

export interface SynapseSource extends ConfigSource {
  readonly data: Mapping;
  readonly settings: Settings;
  /** What `data` is printed from. */
  readonly definitions: Definitions;
  /** The same translation for an import, in which no expression spells out a setting. */
  forImport(): SynapseSource;
  /** The services that it was made of. */
  readonly services: readonly SynapseService[];
  /** Where it calls a service of its project on the server's own port. */
  readonly ownCalls: readonly { readonly location: Location; readonly callee: string }[];
}

export interface SynapseService {
  /** Its kind and its name, such as `api Orders`. */
  readonly label: string;
  /** It consumes a message store. */
  readonly isProcessor: boolean;
  /** Why some of its calls fail, under `failUnsupported`. */
  readonly failures: readonly Problem[];
  /** Translates it by itself. */
  alone(): Promise<SynapseSource>;
}

export interface SynapseOptions {
  readonly environment: Environment;
  readonly broker?: string;
  /** The names of the services to take. All of them by default. */
  readonly only?: readonly string[];
  /** False takes what is not set in the environment to be there. */
  readonly secrets?: boolean;
  readonly class?: readonly string[];
  /** Turns a mediator that cannot be translated into a step that fails, so that the rest of its service runs. */
  readonly failUnsupported?: boolean;
  /** Is told of everything that the project is read from. */
  readonly follow?: Follow;
}

/** A project that has been read, and can be translated any number of times. */
interface Opened {
  readonly path: string;
  readonly project: Project;
  readonly server: Server;
  readonly serverReport: Report;
  readonly usage: Usage;
  readonly options: SynapseOptions;
}

const TRANSLATORS: Record<string, (tag: Tag, translation: Translation) => void> = {
  proxy: translateProxy,
  api: translateApi,
  inboundEndpoint: (tag, translation) =>
    (isHttpInbound(tag) ? translateHttpInbound : translateInbound)(tag, translation),
  messageProcessor: translateProcessor,
  task: translateTask,
  data: (tag) => tag.refuse('a data service is not supported; leave it on WSO2, and choose the others with --only'),
};

/** Reads a Synapse file, archive or project folder into the definitions that a YAML file would hold. */
export async function readSynapse(path: string, options: SynapseOptions, given?: Project): Promise<SynapseSource> {
  const project = given ?? (await Project.open(path, options.follow));
  const serverReport = new Report();
  const server = await readServer(project, serverReport);
  await loadStepKinds();
  const opened = { path, project, server, serverReport, usage: new Usage(project, options.class), options };
  return sourceOf(opened, options.only && chosen(opened, options.only));
}

async function sourceOf(opened: Opened, only: readonly Tag[] | undefined): Promise<SynapseSource> {
  return translate(opened, only, opened.options.failUnsupported ? await failingPlacesOf(opened, only) : undefined);
}

/**
 * Translates and checks again and again, each time without the places that were refused before, until no further one
 * is. A setting that is not set is for the operator to supply, and so makes no place fail.
 */
async function failingPlacesOf(opened: Opened, only: readonly Tag[] | undefined): Promise<Causes> {
  const lenient = { ...opened, options: { ...opened.options, secrets: false } };
  const failing = new Map<string, Problem>();
  for (;;) {
    const report = new FailingPlaces(failing);
    const problems = await validate(translate(lenient, only, failing, false, report)).then(
      () => [],
      (error: Error) => (error instanceof ConfigError ? error.problems : Promise.reject(error)),
    );
    const found = [...report.causesAmong(problems)].filter(([key]) => !failing.has(key));
    if (found.length === 0) return failing;
    for (const [key, cause] of found) failing.set(key, cause);
  }
}

/** The main sequence serves too. */
function servicesOf({ services, artifacts, looseMain }: Project): Tag[] {
  const main = artifacts.find((tag) => tag.name === 'sequence' && nameOf(tag) === 'main') ?? looseMain?.parent;
  return main ? [...services, main] : services;
}

const isMain = ({ name }: Tag) => name === 'sequence' || name === 'definitions';
const serviceName = (tag: Tag) => (isMain(tag) ? 'main' : nameOf(tag));
const labelOf = (tag: Tag) =>
  `${isMain(tag) ? 'sequence' : tag.name === 'data' ? 'data service' : tag.name} ${serviceName(tag)}`;

function chosen({ path, project }: Opened, names: readonly string[]): Tag[] {
  const services = servicesOf(project);
  const known = services.map(serviceName);
  const problems = names
    .filter((name) => !known.includes(name))
    .map((name) => ({ message: `${path} has no service "${name}"${suggestion(name, known)}` }));
  // The service may be in a file that could not be read.
  if (problems.length > 0) throw new ConfigError([...project.report.errors, ...problems]);
  return services.filter((tag) => names.includes(serviceName(tag)));
}

/** With `only`, whatever those services do not refer to is left alone. */
function translate(
  opened: Opened,
  only: readonly Tag[] | undefined,
  failing: Causes | undefined,
  isForImport = false,
  report = failing ? new FailingPlaces(failing) : new Report(),
): SynapseSource {
  const { path, project, server, serverReport, usage, options } = opened;
  const roots = [...project.roots, ...project.registryRoots];
  for (const root of roots) root.reset();
  const places = report instanceof FailingPlaces ? report : undefined;
  for (const { location, message } of serverReport.errors) report.error(location, message);
  for (const { location, message } of project.report.errors) report[only ? 'note' : 'error'](location, message);
  for (const { location, message } of [...project.report.notes, ...serverReport.notes]) report.note(location, message);
  const settings = new Settings(project, server, options.environment, options.secrets === false, isForImport);
  for (const location of report.attempt(() => settings.certificates()) ?? [])
    report.note(location, 'a certificate is trusted here if NODE_EXTRA_CA_CERTS names its file');
  const translation = new Translation(project, server, report, options.broker, settings, usage);
  const services = only ?? servicesOf(project);
  const start: Location = (only ?? project.roots)[0]?.location ?? { file: path, line: 1, column: 1 };

  for (const tag of services) {
    places?.startService(tag);
    const translator = TRANSLATORS[tag.name] ?? (() => tag.refuse(refusalOf(tag.name)));
    if (isMain(tag)) report.attempt(() => translateMain(translation));
    else report.attempt(() => tag.translate(() => translator(project.sole(tag), translation)));
  }
  const servesNothing = Object.keys(translation.proxies).length === 0 && report.errors.length === 0;
  if (project.roots.length === 0 && servesNothing) report.error(start, 'there is no Synapse configuration here');
  else if (servesNothing && !only)
    report.note(
      start,
      'nothing here takes requests; give the folder that holds the proxy, API or inbound endpoint too',
    );
  for (const tag of project.artifacts.filter(({ isRead }) => !isRead && !only))
    report.attempt(() => accountFor(tag, servesNothing, translation));
  const { looseMain } = project;
  for (const tag of [...project.artifacts, ...project.registryRoots]) tag.reportUnread(report);
  if (looseMain && !only) looseMain.parent.read().reportUnread(report);
  else for (const tag of looseMain?.mediators ?? []) tag.reportUnread(report);

  for (const steps of everyList(translation.proxies, translation.sequences)) translation.spareSteps.dropUnneeded(steps);
  echoConfirmed(translation);
  joinEqualSequences(translation);
  allowHosts(translation);
  const ownCalls = ownCallsOf(translation);
  for (const call of ownCalls) noteUnserved(call, services, report);
  const definitions = finish(translation, isForImport);
  const { errors: problems, notes } = report;
  return {
    data: printed(definitions) as Mapping,
    directory: project.directory,
    files: [...project.files.watched],
    locate: (wanted) => locateIn(definitions, wanted, translation, start),
    problems,
    // What is left of a service that could not be translated would only mislead.
    unresolved: problems.length > 0 ? [[]] : [],
    notes,
    needingTls: translation.needingTls,
    secrets: [...settings.secrets],
    settings,
    definitions,
    forImport: () => translate(opened, only, failing, true),
    services: services.map((tag) => ({
      label: labelOf(tag),
      isProcessor: tag.name === 'messageProcessor',
      failures: [...(places?.reached.get(tag) ?? [])],
      alone: () => sourceOf(opened, [tag]),
    })),
    ownCalls: ownCalls.map(({ location, callee }) => ({ location, callee: labelOf(callee) })),
  };
}

function noteUnserved({ location, callee, otherPort }: OwnCall, served: readonly Tag[], report: Report): void {
  const calls = `this calls the ${labelOf(callee)} on the server's own port`;
  if (!served.includes(callee)) report.note(location, `${calls}, and --only leaves that out`);
  else if (otherPort)
    report.note(location, `${calls} ${otherPort}, where the bridge listens only with --port ${otherPort}`);
}

/** Says why an artifact that no service uses is left out. Where there is no service, it is still checked. */
function accountFor(tag: Tag, isChecked: boolean, translation: Translation): void {
  const { name, location } = tag;
  if (isChecked && name === 'sequence') {
    // Nothing says how it is used, so one that sends a request on is taken for an inSequence.
    const inside = [...tag.read().descendants()].map((one) => one.name);
    const role = inside.includes('endpoint') || inside.includes('loopback') ? 'inSequence' : 'faultSequence';
    const { request, to } = translateService({ tag, from: { http: '/' }, [role]: tag }, translation);
    const steps = [...request, ...(to ? [{ send: to }] : [])];
    if (role === 'inSequence')
      translation.unusedSequences.push(translation.sequenceOf(tag.attribute('name') ?? name, steps));
  } else if (isChecked && name === 'endpoint') {
    const sending = {
      oneWay: false,
      jms: {},
      to: 'http://localhost',
      placeholderFor: () => 'name',
      setProperty: (property: Tag) => property.done(),
      expressionOf: () => EMPTY,
      emit: () => undefined,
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
