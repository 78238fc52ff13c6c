// The `dataMapper` step, which runs a mapping from WSO2's Data Mapper.
import { z } from 'zod';
import type { Payload } from '../../../proxy/message.js';
import type { MappingSpec } from '../engines/data-mapper.js';
import { intoKey, keepResult, variablesInto } from '../../../mediation/runtime/results.js';
import type { Work } from '../../../expressions/scene.js';
import { defineStep, source } from '../../../mediation/step-kind.js';
import { onlyInWorker } from '../../../mediation/payload-work.js';

const format = z.enum(['json', 'xml', 'csv']);

export const dataMapper = defineStep({
  name: 'dataMapper',
  reference: [
    '`dataMapper: file`',
    "replaces the body with the result of a [mapping from WSO2's Data Mapper](wso2-mediators.md#data-mapper)",
  ],
  schema: ({ name }) => ({
    dataMapper: source.describe('A `.dmc` file, or the `.ts` file that one is built from.'),
    from: format.describe('The format that it reads.'),
    to: format.describe('The format that it writes.'),
    inputSchema: source.describe("The Data Mapper's schema of its input."),
    outputSchema: source.describe('The same for its output.'),
    properties: z
      .record(name, name)
      .optional()
      .describe('An expression for each of `DM_PROPERTIES`, by a name such as `DEFAULT.id`.'),
    variables: z
      .record(name, name)
      .optional()
      .describe("An expression for each member of the mapping function's second argument."),
    into: intoKey({ name }),
  }),
  evaluates: (step) => ({
    expressions: [...Object.values(step.properties ?? {}), ...Object.values(step.variables ?? {})],
  }),
  variables: variablesInto,
  needsProcess: true,
  gather: async (reader) => (await import('../engines/data-mapper.js')).gatherMapping(reader),
  work(spec: MappingSpec, xpath): Promise<Work<void, Payload>> {
    return onlyInWorker(async () => (await import('../engines/data-mapper.js')).loadMapping(spec, xpath));
  },
  async compile({ dataMapper: mapping, inputSchema, outputSchema, ...options }, tools) {
    const documents = await tools.documents(mapping, { 'schema:input': inputSchema, 'schema:output': outputSchema });
    const map = await tools.work({ ...options, documents });
    return async (run) => keepResult(run, await map(run), options.into);
  },
});
