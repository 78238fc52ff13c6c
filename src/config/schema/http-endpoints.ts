// The schemas of HTTP sources, OpenAPI sources and HTTP targets.
import { z } from 'zod';
import { imports } from '../../mediation/step-kind.js';
import { mistakeInUrl } from '../url-template.js';
import { outboundProxy } from './egress.js';
import { backendAuth, callerAuth, clientTls, cors, rateLimit, signing } from './security.js';
import { flag, headerName, httpMethod, integer, name, oneOrMore, secret } from './values.js';

const SEGMENT = String.raw`(\{\w+\}|:\w+|[^/{}*?#\s:][^/{}*?#\s]*)`;

const guardKeys = { auth: callerAuth.optional(), rateLimit: rateLimit.optional(), cors: cors.optional() };

export const httpSource = z
  .strictObject({
    http: name
      .regex(
        new RegExp(String.raw`^(?=/)(/${SEGMENT})*(/\*?)?$`),
        'must be a path such as /orders, /orders/{id} or /api/*',
      )
      .describe('The path. `{name}` or `:name` matches one segment, and a closing `/*` any sub-path.'),
    methods: oneOrMore(httpMethod).optional().describe('The methods that are served. All of them by default.'),
    port: integer(1, 65_535).optional().describe('Serves it on this port alone, in place of `http.port`.'),
    axis2Ports: flag
      .default(false)
      .describe('Also serves the addresses in an Axis2 WSDL, such as `/services/P.PHttpSoap11Endpoint`.'),
    ...guardKeys,
  })
  .meta({ title: 'HTTP' });

const PLAIN_PATH = String.raw`(?=/)(/[^/{}*?#\s]+)*/?`;

export const openApiSource = z
  .strictObject({
    openapi: name.describe('The file of an OpenAPI 3.0, 3.1 or 3.2 document, whose operations are served.'),
    imports,
    basePath: name
      .regex(new RegExp(`^${PLAIN_PATH}$`), 'must be a path such as / or /v1')
      .optional()
      .describe("The path that the document's paths lie below. By default that of its first server."),
    publishAt: name
      .regex(new RegExp(`^(none|${PLAIN_PATH})$`), 'must be a path such as /openapi.json, or none')
      .default('/openapi.json')
      .describe('Where the document is served, below the base path, or `none`.'),
    loginCheckedElsewhere: flag
      .default(false)
      .describe("Leaves to a gateway or a backend what the document's `security` demands and `auth` cannot check."),
    ...guardKeys,
  })
  .meta({ title: 'OpenAPI' });

const backendUrl = z
  .string()
  .trim()
  .refine((url) => !mistakeInUrl(url), { error: ({ input }) => mistakeInUrl(String(input)) });

const allowedUrl = name.refine(
  (url) => /^https?:\/\/(\*\.)?[^*@?#{}]+$/i.test(url) && URL.canParse(url.replace('*.', '')),
  'must be a URL with no login or query, such as https://erp.example.com/api or https://*.example.com',
);

export const httpTarget = z
  .strictObject({
    http: backendUrl.describe(
      "The backend's URL, an RFC 6570 template of variables and path parameters. The sub-path and query are added.",
    ),
    allow: oneOrMore(allowedUrl)
      .optional()
      .describe('Where a URL whose host is a variable may lead: to these URLs, or below them.'),
    method: httpMethod.optional().describe("Replaces the request's own method, which from a queue defaults to POST."),
    headers: z
      .record(headerName, secret)
      .default({})
      .describe("Headers, each with a template. They replace the caller's."),
    auth: backendAuth.optional(),
    sign: signing.optional(),
    tls: clientTls.optional(),
    proxy: outboundProxy
      .optional()
      .describe('An outbound proxy for this target, or `none`, in place of `outboundProxy`.'),
    chunked: flag.default(true).describe('False gives every request a Content-Length, even one that came in chunks.'),
    emptyInPath: flag
      .optional()
      .describe("Lets a variable in the URL's path be empty or unset, which otherwise gives 400."),
    soapSuffix: flag.default(true).describe('False adds no sub-path and query to the URL of a SOAP request.'),
    rewriteLocation: flag
      .default(true)
      .describe("False leaves the backend's own address in the `Location` and `Content-Location` of its replies."),
    oneWay: flag.default(false).describe('Passes no reply back. An HTTP caller gets 202 once the backend answers 2xx.'),
  })
  .meta({ title: 'HTTP' });

export type HttpSource = z.output<typeof httpSource>;
export type OpenApiSource = z.output<typeof openApiSource>;
export type HttpTarget = z.output<typeof httpTarget>;
