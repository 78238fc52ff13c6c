// Fills in an endpoint template.
import { escapeXml } from '../../../formats/xml-text.js';
import type { Tag } from '../../project/tag.js';
import type { Translation } from '../translation.js';

/** Attributes whose settings are filled in where they are read, as those in an element's text are. */
const TAKES_SETTINGS = /^(uri|uri-template|service|port|value)="$/;

/** The endpoint of a template, in which each attribute or text that is just `$name` has that parameter's value. */
export function instantiate(user: Tag, template: Tag, { settings }: Translation): Tag {
  const given = new Map([
    ...['name', 'uri'].map((name) => [name, user.attribute(name)] as const),
    ...user.all('parameter').map((one) => [one.required('name'), one.raw('value')] as const),
  ]);
  template.attribute('name');
  const declared = ['name', 'uri', ...template.all('parameter').map((one) => one.done().required('name'))];
  const endpoint = template.child('endpoint') ?? user.refuse('this template holds a sequence, not an endpoint');
  const xml = endpoint.xml().replace(/([\w-]+="|>)\$([\w.-]+)(?=["<])/g, (_all, opening: string, name: string) => {
    const value = declared.includes(name) ? given.get(name) : undefined;
    if (value === undefined && name !== 'name') user.refuse(`the template needs the parameter "${name}"`);
    const text = value ?? `$${name}`;
    const isLeft = opening === '>' || TAKES_SETTINGS.test(opening);
    return opening + escapeXml(isLeft ? text : settings.resolve(text, user.location, 'http://localhost').settle());
  });
  const instance = endpoint.madeUp(xml);
  for (const tag of instance.descendants()) tag.isFromTemplate = true;
  return instance;
}
