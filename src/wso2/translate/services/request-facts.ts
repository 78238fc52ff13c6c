// What the server knows of a request before any mediator runs.
import { ownVariable } from '../../runtime/names.js';
import { placeholder } from '../expressions/index.js';
import { literal } from '../lookups.js';
import { Report } from '../../project/report.js';
import { Tag } from '../../project/tag.js';
import type { Mapping, Step, Translation } from '../translation.js';

export const OPERATION_NAME = ownVariable('operation_name');

/** The built-in properties that follow from a service's own element, and from where it listens. */
export function builtInOf(service: Tag, from: Mapping): Record<string, string> {
  const pattern = service.name === 'resource' && (service.peek('uri-template') ?? service.peek('url-mapping'));
  const isOnRabbit =
    service.peek('protocol') === 'rabbitmq' || /^(?!.*jms).*rabbitmq/.test(service.peek('transports') ?? '');
  const transport = 'http' in from ? "substring-before($request.origin, ':')" : isOnRabbit ? "'rabbitmq'" : "'jms'";
  return {
    ...(pattern && { 'rest.url.pattern': literal(pattern) }),
    ...(/^(proxy|resource)$/.test(service.name) && { TRANSPORT_IN_NAME: transport }),
  };
}

/** The documents of a `<publishWSDL>` that are in the project. */
function documentsOf(published: Tag, { project }: Translation): Tag[] {
  const parsed = (text: string | undefined, { location }: Tag) => (text ? Tag.parse(text, location.file) : undefined);
  const read = (tag: Tag) => {
    const [key, uri] = [tag.peek('key'), tag.peek('uri')];
    if (key) return parsed(project.resource(key, tag)?.text, tag);
    if (!uri) return tag.children.find(({ name }) => name === 'definitions');
    return /^https?:/i.test(uri) ? undefined : parsed(project.files.text(project.fileAt(uri, tag)), tag);
  };
  const imports = published.children.filter(({ name }) => name === 'resource');
  return [published, ...imports].flatMap((tag) => new Report().attempt(() => read(tag)) ?? []);
}

/**
 * Steps that find a request's operation as Axis2 does: by the action, by the URL, and then by the body's element.
 * Undefined where the project does not hold the WSDL.
 */
export function operationByWsdl(published: Tag, translation: Translation): Step[] | undefined {
  const all = (parents: Tag[], kind: string) =>
    parents.flatMap(({ children }) => children).filter(({ name }) => name === kind);
  const documents = documentsOf(published, translation);
  const operations = all(all(documents, 'binding'), 'operation');
  if (operations.length === 0) return undefined;
  const localOf = (name = '') => name.replace(/.*:/, '');
  const elementOf = (name: string) => {
    const declared = all(all(documents, 'portType'), 'operation').filter((one) => one.peek('name') === name);
    const input = localOf(all(declared, 'input')[0]?.peek('message'));
    const message = all(documents, 'message').filter((one) => one.peek('name') === input);
    return localOf(all(message, 'part')[0]?.peek('element'));
  };
  // A key that several operations share tells none of them apart.
  const pick = (key: string, keyOf: (operation: Tag, name: string) => string | undefined) => {
    const names = new Map<string, string>();
    for (const operation of operations) {
      const name = operation.peek('name') ?? '';
      for (const one of [keyOf(operation, name), name])
        if (one) names.set(one, (names.get(one) ?? name) === name ? name : '');
    }
    return `pick(${key}${[...names].map(([one, name]) => `, ${literal(one)}, ${literal(name)}`).join('')})`;
  };
  const ways = [
    pick('$message.soapAction', (operation) => all([operation], 'operation')[0]?.peek('soapAction')),
    pick("replace($request.urlSuffix, '^/|[/?].*', '')", () => undefined),
    pick('local-name($body/*)', (_operation, name) => elementOf(name)),
    "'mediate'",
  ];
  return ways.map((way, at) => {
    const step = { setVariable: { [OPERATION_NAME]: placeholder(way) } };
    return at === 0 ? step : { if: `$var.${OPERATION_NAME} = ''`, then: [step] };
  });
}
