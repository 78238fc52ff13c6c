// Reads and checks an OpenAPI document.
import { metaCheckFor } from '../../mediation/engines/json-schema/meta-check.js';
import { memberOf } from '../../formats/json.js';
import type { Contract } from '../../mediation/openapi/contract.js';
import { judgesOf } from '../../mediation/openapi/judges.js';
import { isHopByHop } from '../../proxy/end-to-end.js';
import { reasonOf } from '../../proxy/fault.js';
import { credentialHeaders } from '../logins.js';
import { ConfigError, formatProblem } from '../problems.js';
import type { OpenApiSource } from '../schema/http-endpoints.js';
import { Bundle, type Version } from './bundle.js';
import { OpenApiFiles } from './files.js';
import { OperationReader } from './operations.js';
import { publish } from './published.js';
import { routesOf, type Variants } from './variants.js';
import { RequestSchemas } from './schemas.js';

/** The specification ignores the first two as parameters, and the listener uses up the others. */
const UNSEEN_HEADERS = /^(accept|authorization|content-encoding|replyway-timeout)$/;

/** An OpenAPI document, read and found sound. */
export interface Api {
  readonly bundle: Bundle;
  /** The base path of the document as a whole. */
  readonly base: string;
  /** In the order of the contract's operations. */
  readonly routes: readonly Variants[];
  readonly contract: Contract;
  /** The document as JSON, cut at each place where the caller's origin belongs. */
  readonly published: readonly string[];
}

/** Throws a ConfigError with the mistakes in the document, or another error if its file cannot be read. */
export async function readApi(from: OpenApiSource, directory: string, shownFolder: string): Promise<Api> {
  const origin = { directory, source: { file: from.openapi }, imports: from.imports ?? {} };
  const files = new OpenApiFiles(origin, shownFolder);
  const written = memberOf(files.root.value, 'openapi');
  const version = typeof written === 'string' ? /^3\.[012](?=\.|$)/.exec(written)?.[0] : undefined;
  if (!version) {
    const location = files.locate({ url: files.root.url, keys: ['openapi'] });
    throw new ConfigError([{ location, message: 'openapi must be a version 3.0.x, 3.1.x or 3.2.x, such as 3.1.0' }]);
  }
  const bundle = new Bundle(files, version as Version);
  const stopAtMistakes = () => {
    const distinct = new Map(bundle.problems.map((problem) => [formatProblem(problem), problem]));
    if (distinct.size > 0) throw new ConfigError([...distinct.values()]);
  };
  stopAtMistakes();

  const schemas = new RequestSchemas(bundle, await metaCheckFor('2020-12'));
  const credentials = credentialHeaders(from.auth);
  const isUnseen = (name: string) => UNSEEN_HEADERS.test(name) || isHopByHop(name) || credentials.includes(name);
  const reader = new OperationReader(bundle, schemas, isUnseen);
  const chosenBase = from.basePath?.replace(/\/$/, '');
  const base = chosenBase ?? reader.baseOf(bundle.root) ?? '';
  const operations = reader.read(base).map((operation) => ({ ...operation, base: chosenBase ?? operation.base }));
  if (operations.length === 0 && bundle.problems.length === 0)
    bundle.report(bundle.root, ['paths'], 'has no operation');
  schemas.checkCircles();
  stopAtMistakes();

  const judges = judgesOf(schemas.table);
  for (const key of Object.keys(schemas.table)) {
    try {
      judges.compile(key);
    } catch (error) {
      schemas.report(key, `cannot be used: ${reasonOf(error)}`);
    }
  }
  stopAtMistakes();
  const routes = routesOf(operations);
  const contract = { schemas: schemas.table, operations: routes.map((variants) => variants.map(({ terms }) => terms)) };
  return { bundle, base, routes, contract, published: publish(bundle, base, operations) };
}
