// The configuration's schema as JSON Schema, for editors, the reference and error messages.
import { z } from 'zod';
import type { Path } from './problems.js';
import { fileSchema } from './files/schema.js';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

let ofFiles: JsonSchema | undefined;

/** The schema of a configuration's files, main or included. It is costly, and every report of a mistake needs it. */
export const configJsonSchema = (): JsonSchema => (ofFiles ??= jsonSchemaOf(fileSchema(), 'Replyway configuration'));

/** A schema as its files are written, with the defaults and descriptions that the reference shows. */
export function jsonSchemaOf(schema: z.ZodType, title: string): JsonSchema {
  const generated = z.toJSONSchema(schema, {
    io: 'input',
    // zod leaves out the default of a value that it converts, such as a number that may be written as text.
    override: ({ zodSchema: { _zod }, jsonSchema }) => {
      if (_zod.def.type === 'default') jsonSchema.default ??= _zod.def.defaultValue;
    },
  });
  return { title, ...generated };
}

/** The forms that `schema` allows, with references followed and unions opened. */
export function alternativesOf(schema: unknown, root: JsonSchema): JsonSchema[] {
  if (typeof schema !== 'object' || schema === null) return [];
  const { $ref, anyOf, oneOf, allOf, type } = schema as JsonSchema;
  if ($ref) return alternativesOf(root.$defs?.[$ref.replace('#/$defs/', '')], root);
  // Beside a type, `allOf` only lists its patterns.
  return (
    (anyOf ?? oneOf ?? (type ? undefined : allOf))?.flatMap((form) => alternativesOf(form, root)) ?? [
      schema as JsonSchema,
    ]
  );
}

/** The forms that the value at `path` may take. */
export function alternativesAt(path: Path, root: JsonSchema): JsonSchema[] {
  return path.reduce<JsonSchema[]>(
    (forms, key) =>
      forms.flatMap(({ properties, additionalProperties, items }) =>
        alternativesOf(typeof key === 'number' ? items : (properties?.[String(key)] ?? additionalProperties), root),
      ),
    [root],
  );
}
