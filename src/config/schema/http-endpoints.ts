import { z } from 'zod';
import { backendAuth, callerAuth, clientTls, cors, rateLimit } from './security.js';
import { flag, headerName, httpMethod, httpUrl, name, oneOrMore, secret } from './values.js';

const SEGMENT = String.raw`(\{\w+\}|:\w+|[^/{}*?#\s:][^/{}*?#\s]*)`;

export const httpSource = z
  .strictObject({
    http: name
      .regex(
        new RegExp(String.raw`^(?=/)(/${SEGMENT})*(/\*?)?$`),
        'must be a path such as /orders, /orders/{id} or /api/*',
      )
      .describe('The path. `{name}` or `:name` matches one segment, and a closing `/*` any sub-path.'),
    methods: oneOrMore(httpMethod).optional().describe('The methods that are served. All of them by default.'),
    axis2Ports: flag
      .default(false)
      .describe('Also serves the addresses in an Axis2 WSDL, such as `/services/P.PHttpSoap11Endpoint`.'),
    auth: callerAuth.optional(),
    rateLimit: rateLimit.optional(),
    cors: cors.optional(),
  })
  .meta({ title: 'HTTP' });

const backendUrl = httpUrl.refine(
  (url) => !/^[^/]*\/\/[^/?]*[{}]/.test(url),
  'may have a {parameter} in its path or query, but not in its host',
);

export const httpTarget = z
  .strictObject({
    http: backendUrl.describe(
      "The backend's URL. `{name}` takes a variable or a path parameter; the sub-path and query are added.",
    ),
    method: httpMethod.optional().describe("Replaces the request's own method, which from a queue defaults to POST."),
    headers: z.record(headerName, secret).default({}).describe("Fixed headers. They replace the caller's."),
    auth: backendAuth.optional(),
    tls: clientTls.optional(),
    oneWay: flag.default(false).describe('Passes no reply back. An HTTP caller gets 202 once the backend answers 2xx.'),
  })
  .meta({ title: 'HTTP' });

export type HttpSource = z.output<typeof httpSource>;
export type HttpTarget = z.output<typeof httpTarget>;
