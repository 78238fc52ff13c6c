// Translates the URI template of an endpoint.
import type { Tag } from '../../project/tag.js';
import type { Translation } from '../translation.js';
import type { Sending } from './sending.js';

const LEGACY = /^legacy-encoding:/;

/**
 * A Synapse URI template as the bridge's URL. One that opens with a variable takes its value whole. So does every
 * variable after `legacy-encoding:`, once it has been decoded.
 */
export function urlOf(written: string, tag: Tag, sending: Sending, { server, settings }: Translation): string {
  const isDecoded = LEGACY.test(written);
  const template = written
    .replace(LEGACY, '')
    .replace(
      /\{system\.prop\.([\w.-]+)\}/g,
      (_all, name: string, at: number) =>
        server.system.get(name) ?? settings.resolve(`$SYSTEM:${name}`, tag.location, at ? '1' : 'http://localhost'),
    );
  return template.replace(/\{([+#./;?&]?)([^{}]*)\}/g, (expression, operator: string, list: string, at: number) => {
    const variables = list.split(',').map((variable) => {
      const [, property, modifier = ''] = /^(\w[\w.-]*)(:\d+|\*)?$/.exec(variable) ?? [];
      if (!property) tag.refuse(`${expression} is no expression of a URI template; write {uri.var.name}`);
      return sending.placeholderFor(property, tag, { isDecoded, isNamed: /[;?&]/.test(operator) }) + modifier;
    });
    return `{${operator || (isDecoded || at === 0 ? '+' : '')}${variables.join(',')}}`;
  });
}
