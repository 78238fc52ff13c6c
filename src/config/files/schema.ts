// The keys that are worked off while files are read, and that a checked configuration no longer has.
import { z } from 'zod';
import { httpTarget } from '../schema/http-endpoints.js';
import { configSchema } from '../schema/index.js';
import { exchangeTarget, queueTarget, topicTarget } from '../schema/jms-endpoints.js';
import { proxy } from '../schema/proxies.js';
import { name, oneOrMore } from '../schema/values.js';

type Shape = Record<string, z.ZodType>;

/** The kinds of source and of target that take defaults. The first key of each says which kind it is. */
export const KINDS: Record<'from' | 'to', readonly Shape[]> = {
  from: proxy.shape.from.options.map(({ shape }): Shape => shape).filter((shape) => !('schedule' in shape)),
  to: [httpTarget, queueTarget, topicTarget, exchangeTarget].map(({ shape }) => shape),
};

/** Keys that say which endpoint it is, and so cannot be the same for several. */
const IDENTITY = /^(http|openapi|imports|queue|topic|exchange|routingKey|durable|clientId)$/;

const optionalKeys = (shapes: readonly Shape[], leftOut: RegExp): Shape =>
  Object.fromEntries(
    shapes
      .flatMap((shape) => Object.entries(shape))
      .filter(([key]) => !leftOut.test(key))
      .map(([key, field]) => [key, field.optional()]),
  );

export const patterns = () =>
  oneOrMore(name).describe('Further files of this configuration, by name or by a pattern such as `proxies/*.yaml`.');

export const defaults = () =>
  z
    .strictObject({
      ...optionalKeys([proxy.shape], /^(from|to|request|response|wsdl|operations)$/),
      from: z
        .strictObject(optionalKeys(KINDS.from, IDENTITY))
        .optional()
        .describe('For each source that has the key, other than a schedule.'),
      to: z
        .strictObject(optionalKeys(KINDS.to, IDENTITY))
        .optional()
        .describe('For each target that has the key, in `to` or in a step.'),
    })
    .describe('What the proxies of this file, and of those that it includes, have unless they say otherwise.');

/** One file of a configuration. None needs proxies of its own, so the schema fits an included file too. */
export function fileSchema() {
  const { proxies } = configSchema.shape;
  const skipDefaults = oneOrMore(name)
    .optional()
    .describe('The defaults that this proxy does without, such as `from.auth`.');
  return configSchema.extend({
    proxies: z
      .record(proxies.keyType, proxy.safeExtend({ skipDefaults }))
      .optional()
      .describe(proxies.description ?? ''),
    include: patterns().optional(),
    defaults: defaults().optional(),
  });
}
