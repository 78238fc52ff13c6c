// Reads the fields of a form, whether it is URL-encoded or multipart.
import { parse } from 'node:querystring';
import { emptyRecord, type Payload } from '../proxy/message.js';
import { mediaTypeOf, textOf } from './text.js';
import type { Json } from './json.js';
import { dispositionOf, type Multipart, type Part } from './multipart.js';

/** A form's fields by name. One that is repeated is an array. */
export type Fields = Record<string, Json>;

export function fieldsOfForm({ body, kind, contentType }: Payload): Fields {
  const byteOf = (_: string, hex: string) => String.fromCharCode(parseInt(hex, 16));
  const { charset = 'utf-8' } = mediaTypeOf(contentType ?? '');
  const inCharset = (escaped: string) =>
    textOf({ body: Buffer.from(escaped.replace(/%([\da-f]{2})/gi, byteOf), 'latin1'), kind: 'bytes', contentType });
  const options = { maxKeys: 0, ...(charset !== 'utf-8' && { decodeURIComponent: inCharset }) };
  return parse(
    charset === 'utf-8' ? textOf({ body, kind, contentType }) : body.toString('latin1'),
    '&',
    '=',
    options,
  ) as Fields;
}

/** A file is an object with its `filename`, `contentType` and `base64`. A part with no name is called `part`. */
export function fieldsOfParts({ parts }: Multipart, read = valueOf): Fields {
  const all = emptyRecord<Json[]>();
  for (const part of parts) (all[dispositionOf(part, 'name') ?? 'part'] ??= []).push(read(part));
  return Object.fromEntries(
    Object.entries(all).map(([name, values]) => [name, values.length > 1 ? values : (values[0] as Json)]),
  );
}

/** The fields as Synapse shows them in XML: a file is base64, with its name and type as attributes. */
export const partsAsElements = (multipart: Multipart): Fields =>
  fieldsOfParts(multipart, (part): Json => {
    const { payload } = part;
    const filename = dispositionOf(part, 'filename');
    if (filename === undefined) return textOf(payload);
    const type = payload.contentType ?? 'text/plain';
    return { '@filename': filename, '@content-type': type, $: payload.body.toString('base64') };
  });

function valueOf(part: Part): Json {
  const { payload } = part;
  const filename = dispositionOf(part, 'filename');
  const { contentType = 'text/plain', body } = payload;
  if (filename === undefined && mediaTypeOf(contentType).isText) return textOf(payload);
  return { filename: filename ?? null, contentType, base64: body.toString('base64') };
}
