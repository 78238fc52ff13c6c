// An HTTP endpoint's credentials: basic authentication and OAuth.
import type { SettingText } from '../../project/setting-text.js';
import { possibleSetters, type Tag } from '../../project/tag.js';
import { asText, wso2 } from '../expressions/building.js';
import { EMPTY, template } from '../expressions/expression.js';
import { expressionOfText } from '../expressions/settings.js';
import type { Mapping } from '../steps.js';
import type { Translation } from '../translation.js';
import type { Sending } from './sending.js';

/** The settings that each grant needs besides the client's own. */
const GRANTS: Record<string, readonly string[]> = {
  clientCredentials: [],
  passwordCredentials: ['username', 'password'],
  authorizationCode: ['refreshToken'],
};

const FROM_SETTINGS = /^\{\s*(?:\w+:)?get-property\(\s*'(env|system|file)'\s*,\s*'([\w.-]+)'\s*\)\s*\}$/;

const FROM_PROPERTY = /^\{\s*(?:\$ctx:|(?:\w+:)?get-property\(\s*')([\w.-]+)(?:'\s*\))?\s*\}$/;

const isFromMessage = (text: string) =>
  /^\{(?!\s*wso2:vault-lookup|\$\{configs\.[\w.-]+\}\}$).*\}$/s.test(text) && !FROM_SETTINGS.test(text);

/** What a property is set to, as a setting would be written, if every mediator that sets it says the same. */
function textOfProperty(name: string, { project }: Translation): string | undefined {
  const tags = project.everyTag();
  const isOtherSetter = (tag: Tag) =>
    tag.name === 'target'
      ? [tag.text, tag.peek('property'), tag.peek('key')].includes(name)
      : /^(script|class)$/.test(tag.name) && (tag.children.length > 0 || !tag.text || tag.text.includes(name));
  const texts = possibleSetters(tags)
    .filter((tag) => tag.name === 'property' && tag.peek('name') === name)
    .map((tag) => (tag.peek('pattern') ? '{?}' : (tag.peek('value') ?? `{${tag.peek('expression')}}`)));
  return new Set(texts).size === 1 && !tags.some(isOtherSetter) ? texts[0] : undefined;
}

/** A setting may be an expression in braces, which is taken if the message has no part in it. */
export function settingOf(written: string, tag: Tag, translation: Translation): SettingText {
  const { settings } = translation;
  const property = FROM_PROPERTY.exec(written)?.[1];
  const text = (property && textOfProperty(property, translation)) || written;
  const [, scope, name] = FROM_SETTINGS.exec(text) ?? [];
  if (name)
    return settings.resolve(`$${scope === 'file' ? 'FILE' : 'SYSTEM'}:${name}`, tag.location, 'http://localhost');
  const resolved = text.replace(/^\{(\$\{configs\.[\w.-]+\})\}$/, '$1');
  if (isFromMessage(text))
    tag.refuse('a setting from a message is not supported here; write $SYSTEM:NAME to use the environment');
  return settings.resolve(resolved, tag.location, 'http://localhost');
}

/** `read` gives a setting by its name in an `<oauth>` grant. */
export function oauthOf(
  grant: string,
  read: (name: string) => SettingText | undefined,
  more: Mapping,
  tag: Tag,
): Mapping {
  const needed = ['tokenUrl', 'clientId', 'clientSecret', ...(GRANTS[grant] ?? [])];
  const settings = needed.map((name) => {
    const text = read(name);
    return [name, text?.value ? text : tag.refuse(`OAuth needs <${name}>`)];
  });
  const credentialsIn = read('authMode')?.settle().toLowerCase() === 'payload' ? 'body' : undefined;
  return { oauth2: { ...(Object.fromEntries(settings) as Mapping), credentialsIn, ...more } };
}

/** The `auth` for an `<authentication>`. A login that the message gives becomes a header instead. */
export function credentialsOf(tag: Tag | undefined, sending: Sending, translation: Translation): Mapping | undefined {
  const readerOf = (parent: Tag) => (name: string) => {
    const child = parent.child(name);
    return child && settingOf(child.text, child, translation);
  };
  const basic = tag?.child('basicAuth');
  const oauth = tag?.child('oauth');
  const login = ['username', 'password'].map((name) => basic?.child(name)?.text ?? '');
  if (basic && login.some(isFromMessage)) {
    const [user = EMPTY, password = EMPTY] = login.map((text) => {
      const [, source, name] = /^\$(SYSTEM|FILE):([\w.-]+)$/.exec(text) ?? [];
      const written = name
        ? `get-property('${source === 'FILE' ? 'file' : 'system'}', '${name}')`
        : (/^\$\{configs\.[\w.-]+\}$/.exec(text)?.[0] ?? /^\{(.*)\}$/s.exec(text)?.[1]);
      return written
        ? asText(sending.expressionOf(written, basic))
        : expressionOfText(settingOf(text, basic, translation), translation.settings);
    });
    const Authorization = template('Basic ', wso2`base64encode(string(${user}) + ':' + string(${password}))`);
    return void sending.emit({ setHeader: { Authorization } });
  }
  if (basic) return { basic: { username: readerOf(basic)('username'), password: readerOf(basic)('password') } };
  if (!oauth) return undefined;
  const grant =
    oauth.children.find(({ name }) => Object.hasOwn(GRANTS, name))?.read() ??
    oauth.refuse(`<oauth> needs one of ${Object.keys(GRANTS).join(', ')}`);
  for (const tuning of grant.children.filter(({ name }) => /Timeout|^useGlobal/.test(name)))
    translation.report.note(tuning.done().location, `<${tuning.name}> has no effect here`);
  grant.child('proxyConfigs')?.refuse('a proxy for tokens alone is not supported; set HTTPS_PROXY and NO_PROXY');
  const listed = (list: string, item: string) =>
    Object.fromEntries(
      (grant.child(list)?.all(item) ?? []).map((one) => [one.required('name'), settingOf(one.text, one, translation)]),
    );
  const more = { parameters: listed('requestParameters', 'parameter'), headers: listed('customHeaders', 'header') };
  return oauthOf(grant.name, readerOf(grant), more, grant);
}
