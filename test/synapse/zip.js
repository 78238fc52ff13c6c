import { crc32, deflateRawSync } from 'node:zlib';

/** Little-endian numbers, each as [bytes, value]. */
const packed = (...fields) =>
  Buffer.concat(
    fields.map(([bytes, value]) => {
      const field = Buffer.alloc(bytes);
      field.writeUIntLE(value, 0, bytes);
      return field;
    }),
  );

/** A zip archive of [name, content, the size that it claims]. It takes names and sizes that no tool would write. */
export function zipOf(entries) {
  const [files, directory] = [[], []];
  let offset = 0;
  for (const [path, content, size = Buffer.byteLength(content)] of entries) {
    const [name, data] = [Buffer.from(path), deflateRawSync(content)];
    const facts = packed(
      [2, 20],
      [2, 0x800],
      [2, 8],
      [4, 0],
      [4, crc32(content)],
      [4, data.length],
      [4, size],
      [2, name.length],
      [2, 0],
    );
    directory.push(packed([4, 0x02014b50], [2, 20]), facts, packed([6, 0], [4, 0], [4, offset]), name);
    files.push(Buffer.concat([packed([4, 0x04034b50]), facts, name, data]));
    offset += files.at(-1).length;
  }
  const [index, count] = [Buffer.concat(directory), [2, entries.length]];
  return Buffer.concat([
    ...files,
    index,
    packed([4, 0x06054b50], [4, 0], count, count, [4, index.length], [4, offset], [2, 0]),
  ]);
}
