// The schema of an outbound proxy.
import { z } from 'zod';
import { clientTls } from './security.js';
import { httpUrl, name, oneOrMore } from './values.js';

const proxyUrl = httpUrl.describe("The proxy's URL, with `user:password@` if it wants a login.");

export const outboundProxy = z
  .union([
    z
      .string()
      .trim()
      .refine((url) => url === 'none' || httpUrl.safeParse(url).success, 'must be an http(s) URL, or "none"')
      .transform((url): OutboundProxy => (url === 'none' ? url : { url, except: [] })),
    z.strictObject({
      url: proxyUrl,
      except: oneOrMore(name).default([]).describe('Hosts that are called directly, written as in `NO_PROXY`.'),
      tls: clientTls.optional(),
    }),
  ])
  .meta({ id: 'outboundProxy' });

export type OutboundProxy =
  'none' | { readonly url: string; readonly except: readonly string[]; readonly tls?: z.output<typeof clientTls> };
