// The schema of a whole configuration, and its types.
import { z } from 'zod';
import type { Location, Path } from '../problems.js';
import { broker } from './brokers.js';
import { outboundProxy } from './egress.js';
import { mediationKeys } from './mediation.js';
import { operationsKeys } from './operations.js';
import { proxy, type ProxyDefinition } from './proxies.js';
import { serverTls, trustedHeader, trustedProxies } from './security.js';
import { duration, durationOrZero, flag, integer, name, secret, size } from './values.js';

const listener = (port: number) => ({
  host: name.default('127.0.0.1').describe('The address to listen on.'),
  port: integer(0, 65_535).default(port).describe('The port. 0 takes a free one.'),
  tls: serverTls.optional(),
});

const label = z.string().regex(/^[^\p{Cc}/]{1,128}$/u, 'must be 1 to 128 characters, with no slash');

export const configSchema = z.strictObject({
  $schema: z.string().optional().describe('Lets an editor find the JSON Schema.'),
  http: z
    .strictObject({
      ...listener(8280),
      headersTimeout: duration.prefault('5s').describe('How long a caller may take over its headers. Then: 408.'),
      trustedProxies: trustedProxies.optional(),
      trustedHeader: trustedHeader.optional(),
    })
    .prefault({})
    .describe('The listener for callers.'),
  admin: z
    .strictObject({
      ...listener(8281),
      token: secret
        .optional()
        .describe(
          'Guards all but the health checks, as a bearer token or a basic password. Required unless the host is loopback.',
        ),
    })
    .prefault({})
    .describe('The listener for health checks, metrics and the console.'),
  log: z
    .strictObject({
      level: z
        .enum(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info')
        .describe('`debug` adds a line for each call.'),
      access: flag
        .default(false)
        .describe('Writes a line for each HTTP request, with its method, path, status, caller and time.'),
    })
    .prefault({})
    .describe('The log on standard output.'),
  shutdownGrace: duration.prefault('25s').describe('How long calls in progress may run on after SIGTERM.'),
  shutdownDelay: durationOrZero
    .optional()
    .describe(
      'How long the bridge serves on after SIGTERM while `/readyz` fails. It is part of `shutdownGrace`. By default 5s, or 1s on a loopback address, and at most half of the grace.',
    ),
  limits: z
    .strictObject({
      maxBuffered: size
        .optional()
        .describe(
          "Bytes that all proxies together may hold. By default a quarter of the container's or the machine's memory, and at most half of Node's heap limit.",
        ),
    })
    .prefault({})
    .describe('Limits of the whole bridge.'),
  outboundProxy: outboundProxy
    .optional()
    .describe(
      'A proxy for all outbound HTTP, or `none`. By default `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` decide.',
    ),
  brokers: z.record(label, broker).default({}).describe('Brokers by name.'),
  proxies: z.record(label, proxy).describe('Proxies by name.'),
  ...mediationKeys,
  ...operationsKeys,
});

type ProxyInput = z.input<typeof proxy>;

/** Any of the keys of any one member of a union. */
type SomeOf<Union> = { [Key in Union extends object ? keyof Union : never]?: ValueAt<Union, Key> };
type ValueAt<Union, Key> = Union extends object ? (Key extends keyof Union ? Union[Key] : never) : never;

/** A configuration as it is written. */
export type ConfigInput = Omit<z.input<typeof configSchema>, 'proxies'> & {
  proxies?: Record<string, ProxyInput & { skipDefaults?: string | string[] }>;
  include?: string | string[];
  defaults?: Omit<ProxyInput, 'from' | 'to' | 'request' | 'response' | 'wsdl' | 'operations'> & {
    from?: SomeOf<ProxyInput['from']>;
    to?: SomeOf<ProxyInput['to']>;
  };
};

/** A checked configuration with its defaults filled in. Times are in milliseconds and sizes in bytes. */
export type Config = Omit<z.output<typeof configSchema>, 'proxies'> & {
  readonly proxies: Record<string, ProxyDefinition>;
  /** What the file names in it are relative to. */
  readonly directory: string;
  /** The files that its steps read, such as schemas and stylesheets. */
  readonly files: Set<string>;
  /** Where a part of it is written, if it came from a file. */
  locate(path: Path): Location | undefined;
};
