// Turns the `security` of an OpenAPI operation into the logins that the proxy's `auth` enforces.
import { isObject, memberOf, type Json } from '../../formats/json.js';
import { loginBy, SIGNATURE_HEADERS, type AuthMethod, type Login } from '../logins.js';
import type { OpenApiSource } from '../schema/http-endpoints.js';
import type { CallerAuth } from '../schema/security.js';
import type { Bundle, Node } from './bundle.js';

/** One security scheme that a requirement names, with the scopes or roles that it asks for. */
interface Demand {
  readonly name: string;
  /** Undefined where the document does not define it. */
  readonly scheme: Node | undefined;
  readonly scopes: readonly string[];
}

/** A caller must meet every demand of any one alternative. With no alternative, the document demands nothing. */
export type Security = readonly (readonly Demand[])[];

/** What the proxy has to check callers with. */
export interface Checks extends Pick<OpenApiSource, 'auth' | 'loginCheckedElsewhere'> {
  /** The listener lets in only callers with a certificate. */
  readonly checksCertificates: boolean;
}

/** How a demand is met: by a method of `auth`, by the listener, or not at all, with what is missing. */
type Proof = { readonly by: AuthMethod | 'listener' } | { readonly lacking: string };

/** Reads an operation's requirements, or else the document's. A mistake is reported, since it could let anyone in. */
export function readSecurity(operation: Node, bundle: Bundle): Security {
  const holder = operation.security === undefined || operation.security === null ? bundle.root : operation;
  const alternatives = holder.security ?? [];
  if (!Array.isArray(alternatives) || !alternatives.every(isObject)) {
    bundle.report(holder, ['security'], 'must be a list of mappings, such as [{ oauth: [orders.read] }]');
    return [];
  }
  const security = alternatives.map((alternative) =>
    Object.entries(alternative).flatMap(([name, scopes]) => readDemand(name, scopes, alternative, bundle) ?? []),
  );
  // An empty alternative makes the others optional.
  return security.some((demands) => demands.length === 0) ? [] : security;
}

function readDemand(name: string, written: Json, alternative: Node, bundle: Bundle): Demand | undefined {
  const scopes = written ?? [];
  if (!Array.isArray(scopes) || !scopes.every((scope) => typeof scope === 'string')) {
    bundle.report(alternative, [name], 'must be a list of scopes');
    return undefined;
  }
  const schemes = memberOf(bundle.root.components, 'securitySchemes');
  const defined = isObject(schemes) ? schemes : {};
  const scheme = Object.hasOwn(defined, name) ? bundle.follow(defined[name], defined, name) : undefined;
  return { name, scopes, scheme };
}

/**
 * The logins for an operation, or undefined where any method of `auth` will do. An alternative that cannot be checked is
 * no way in. If none can be checked, it gives the reason, unless that is left to a gateway or a backend.
 */
export function loginsFor(security: Security, checks: Checks): { logins?: Login[]; problem?: string } {
  const alternatives = security.map((demands) => checkedPartOf(demands, checks));
  const whole = alternatives.filter(({ lacking }) => lacking.length === 0);
  if (whole.length === 0 && !checks.loginCheckedElsewhere) return { problem: alternatives[0]?.lacking[0] };
  const usable = whole.length > 0 ? whole : alternatives;
  const { auth } = checks;
  if (!auth || usable.length === 0 || usable.some(({ methods }) => methods.length === 0)) return {};
  return { logins: usable.map(({ methods, scopes }) => loginBy(methods, scopes)) };
}

/** What the proxy can check of one alternative, and what it lacks for the rest. */
function checkedPartOf(demands: readonly Demand[], checks: Checks) {
  const methods: AuthMethod[] = [];
  const scopes: string[] = [];
  const lacking: string[] = [];
  for (const demand of demands) {
    const proof = proofOf(demand.scheme, checks);
    if ('lacking' in proof) {
      lacking.push(`"${demand.name}", which ${proof.lacking}`);
      continue;
    }
    if (proof.by !== 'listener') methods.push(proof.by);
    if (proof.by === 'jwt') scopes.push(...demand.scopes);
    else if (demand.scopes.length > 0) lacking.push(`roles of "${demand.name}", which only a token can show`);
  }
  if (methods.includes('basic') && methods.includes('jwt'))
    lacking.push('a password and a token together, which cannot share the Authorization header');
  return { methods, scopes, lacking };
}

function proofOf(scheme: Node | undefined, { auth = {}, checksCertificates }: Checks): Proof {
  if (!scheme) return { lacking: 'is not defined in components.securitySchemes' };
  const byMethod = (method: AuthMethod): Proof =>
    auth[method] ? { by: method } : { lacking: `needs "auth.${method}"` };
  const kind = scheme.type === 'http' ? `http ${lowerCase(scheme.scheme)}` : scheme.type;
  switch (kind) {
    case 'oauth2':
    case 'openIdConnect':
      return byMethod('jwt');
    case 'http bearer':
      // A fixed token is checked as a key.
      return byMethod(!auth.jwt && keyHeaderOf(auth) === 'authorization' ? 'apiKey' : 'jwt');
    case 'http basic':
      return byMethod('basic');
    case 'apiKey':
      return proofOfKey(scheme, auth);
    case 'mutualTLS':
      return checksCertificates ? { by: 'listener' } : { lacking: 'needs "http.tls.ca"' };
    default:
      return { lacking: 'is of a type that "auth" does not have' };
  }
}

function proofOfKey(scheme: Node, auth: CallerAuth): Proof {
  if (scheme.in !== 'header') return { lacking: 'is a key outside the headers, where "auth" does not look' };
  const header = lowerCase(scheme.name);
  if (header === keyHeaderOf(auth)) return { by: 'apiKey' };
  // OpenAPI has no scheme for a signature, so documents describe its header as a key.
  if (auth.hmac && header === SIGNATURE_HEADERS[auth.hmac.form][0]) return { by: 'hmac' };
  // Swagger 2 had no bearer scheme, so many documents describe a token in this way.
  if (header === 'authorization' && auth.jwt) return { by: 'jwt' };
  return { lacking: `needs "auth.apiKey" with the header ${textOf(scheme.name)}` };
}

const textOf = (value: Json | undefined) => (typeof value === 'string' ? value : '');
const lowerCase = (value: Json | undefined) => textOf(value).toLowerCase();
const keyHeaderOf = (auth: CallerAuth) => auth.apiKey?.header.toLowerCase();
