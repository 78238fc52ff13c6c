// The schemas of TLS, trusted proxies, logins, signatures, rate limits and CORS.
import { isIP } from 'node:net';
import { z } from 'zod';
import { duration, flag, headerName, httpUrl, integer, name, oneOrMore, secret } from './values.js';

// The loader replaces each `ca`, `cert` and `key` under a `tls` key with the text of the file that it names.
const pemFile = name;

export const serverTls = z
  .strictObject({
    cert: pemFile.describe('PEM file with the certificate chain.'),
    key: pemFile.describe('PEM file with the private key.'),
    passphrase: secret.optional().describe('Passphrase of the key.'),
    ca: pemFile.optional().describe('PEM file of an authority. Callers must then show a certificate that it signed.'),
  })
  .describe('Serves HTTPS.');

export const clientTls = z
  .strictObject({
    ca: pemFile.optional().describe('PEM file of the authority to trust, in place of the public ones.'),
    cert: pemFile.optional().describe('PEM file with the client certificate.'),
    key: pemFile.optional().describe('PEM file with the key of the client certificate.'),
    passphrase: secret.optional().describe('Passphrase of the key.'),
    servername: name.optional().describe('The name that the certificate must carry, if not the host in the URL.'),
    verify: flag.default(true).describe('False accepts any certificate, and so any impostor.'),
  })
  .describe('TLS settings.');

const NAMED_RANGES = ['loopback', 'linklocal', 'uniquelocal'];

function isAddressOrRange(text: string): boolean {
  const [, address = '', bits] = /^([^/%]+)(?:\/(\d+))?$/.exec(text) ?? [];
  const version = isIP(address);
  if (version === 0) return NAMED_RANGES.includes(text);
  return bits === undefined || Number(bits) <= (version === 4 ? 32 : 128);
}

const addressRange = name
  .refine(isAddressOrRange, `must be an IP address, a range such as 10.0.0.0/8, or one of ${NAMED_RANGES.join(', ')}`)
  .refine((range) => !/\/0+$/.test(range), "would let every caller choose its address; list the balancers' range");

// An empty list is allowed, and trusts nobody.
export const trustedProxies = z
  .union([addressRange, z.array(addressRange)])
  .transform((ranges) => [ranges].flat())
  .describe(
    'Addresses and ranges of load balancers. Only from these are `X-Forwarded-*` and `Forwarded` believed and passed on.',
  );

export const trustedHeader = z
  .enum(['X-Forwarded-For', 'Forwarded'])
  .describe(
    'The header in which `trustedProxies` name the caller. By default either counts, and where they differ the caller is `unknown`.',
  );

export type TrustedHeader = z.infer<typeof trustedHeader>;

const issuer = z.strictObject({
  jwks: httpUrl.describe("URL of the issuer's public keys."),
  issuer: name.describe('The `iss` that a token must carry.'),
  audience: name.describe('The `aud` that a token must carry.'),
  scopes: oneOrMore(name.regex(/^\S+$/, 'must be one scope; write several as a list'))
    .optional()
    .describe('The scopes that a token must all have, in its `scope` or `scp`.'),
  tls: clientTls.optional(),
});

const STANDARD_SECRET = /^(whsec_)?([A-Za-z\d+/]{4})+([A-Za-z\d+/]{2}(==)?|[A-Za-z\d+/]{3}=?)?$/;

const signingShape = z.strictObject({
  form: z
    .enum(['github', 'stripe', 'standard'])
    .describe("Whose headers and rules: GitHub's, Stripe's, or those of Standard Webhooks."),
  secret: oneOrMore(secret).describe('The shared secret. While it is being changed, list the new one and the old.'),
});

const hasUsableSecrets = ({ form, secret: secrets }: Signing) =>
  form !== 'standard' || secrets.every((one) => STANDARD_SECRET.test(one));

const UNUSABLE_SECRET = {
  path: ['secret'],
  error: 'must be base64 in the standard form, with or without whsec_ before it',
};

const hmac = signingShape
  .extend({
    tolerance: duration.optional().describe('How far the signed timestamp may be from our clock. 5m by default.'),
  })
  .refine(hasUsableSecrets, UNUSABLE_SECRET)
  .refine(({ form, tolerance }) => form !== 'github' || tolerance === undefined, {
    path: ['tolerance'],
    error: "has no use, because GitHub's form has no timestamp",
  })
  .describe("A webhook's signature of its body, by HMAC-SHA256.");

export const signing = signingShape
  .refine(hasUsableSecrets, UNUSABLE_SECRET)
  .refine(({ form, secret: secrets }) => form !== 'github' || secrets.length === 1, {
    path: ['secret'],
    error: "must be one secret, because GitHub's form holds one signature",
  })
  .describe('Signs the body of each request as a webhook, by HMAC-SHA256.');

export const callerAuth = z
  .strictObject({
    apiKey: z
      .strictObject({
        header: headerName.default('X-API-Key').describe('The header that holds the key.'),
        keys: z
          .union([oneOrMore(secret), z.record(name, secret)])
          .describe('The keys that are let in. Keys by name give `$auth.user` that name.'),
      })
      .optional()
      .describe('A key in a header.'),
    basic: z
      .strictObject({ users: z.record(z.string(), secret).describe('Password by user name.') })
      .optional()
      .describe('HTTP basic authentication.'),
    jwt: z
      .union([issuer, z.array(issuer).min(1, 'must not be empty')])
      .optional()
      .describe('A signed bearer token with an expiry, from this issuer or from one of a list.'),
    hmac: hmac.optional(),
  })
  .refine((auth) => Object.keys(auth).length > 0, 'needs apiKey, basic, jwt or hmac')
  .describe('Who is let in. A caller must pass one of the methods that are listed.');

export const oauth2 = z
  .strictObject({
    tokenUrl: httpUrl.describe("The authorization server's token endpoint."),
    clientId: secret.describe("The client's id."),
    clientSecret: secret
      .optional()
      .describe("The client's secret. It may be left out with a password, a refresh token or `tls.cert`."),
    scope: oneOrMore(name).optional().describe('The scopes to ask for.'),
    username: secret.optional().describe('With `password`, selects the password grant.'),
    password: secret.optional().describe("That user's password."),
    refreshToken: secret.optional().describe('Selects the refresh-token grant.'),
    credentialsIn: z.enum(['header', 'body']).default('header').describe("Where the client's id and secret are sent."),
    parameters: z
      .record(name, z.string())
      .default({})
      .describe('Further fields of the token request, such as `audience`.'),
    headers: z.record(headerName, secret).default({}).describe('Further headers of the token request.'),
    tls: clientTls.optional(),
  })
  .refine(({ username, password }) => !username === !password, 'needs username and password together')
  .refine(({ username, refreshToken }) => !(username && refreshToken), 'takes a username or a refreshToken, not both')
  .refine(({ clientSecret, username, refreshToken, tls }) => clientSecret ?? username ?? refreshToken ?? tls?.cert, {
    path: ['clientSecret'],
    error: 'is required',
  })
  .describe('Gets a bearer token from an OAuth2 server, by default with the client-credentials grant.');

export const backendAuth = z
  .union([
    z.strictObject({
      basic: z
        .strictObject({ username: secret.describe('User name.'), password: secret.describe('Password.') })
        .describe('HTTP basic authentication.'),
    }),
    z.strictObject({ bearer: secret.describe('A bearer token.') }),
    z.strictObject({ oauth2 }),
  ])
  .describe("Credentials for the backend. They replace the caller's Authorization header.");

export const rateLimit = z
  .strictObject({
    requests: integer(1, 1e9).describe('Requests allowed in each period.'),
    per: duration.prefault('1s').describe('The period.'),
    by: z
      .union([
        z.enum(['caller', 'proxy']),
        z.strictObject({ claim: name.describe('Callers whose tokens agree in this claim share one limit.') }),
      ])
      .default('caller')
      .describe('`caller` counts for each identity, or each address where there is no `auth`.'),
  })
  .describe('Answers 429 beyond a rate. With `redis` all instances count together, and otherwise each for itself.');

export const cors = z
  .strictObject({
    origins: oneOrMore(
      name.refine(
        (origin) => origin === '*' || (URL.canParse(origin) && new URL(origin).origin === origin),
        'must be * or an origin with no path, such as https://shop.example.com',
      ),
    ).describe('Origins whose pages may call, or `*`.'),
    credentials: flag.default(false).describe('Lets those pages send cookies and basic credentials.'),
    exposeHeaders: z.array(headerName).default([]).describe('Further response headers that those pages may read.'),
  })
  .refine(({ origins, credentials }) => !(credentials && origins.includes('*')), 'cannot allow credentials from *')
  .describe('Lets pages on other origins call from a browser.');

export type ServerTls = z.output<typeof serverTls>;
export type ClientTls = z.output<typeof clientTls>;
export type CallerAuth = z.output<typeof callerAuth>;
export type Issuer = z.output<typeof issuer>;
export type Signing = z.output<typeof signingShape>;
export type RateLimit = z.output<typeof rateLimit>;
export type Cors = z.output<typeof cors>;
export type OAuth2 = z.output<typeof oauth2>;
