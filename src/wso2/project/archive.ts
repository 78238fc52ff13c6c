// Reads a `.car` archive, within limits on its size.
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import yauzl, { type Entry, type Options, type ZipFile } from 'yauzl';
import { reasonOf } from '../../proxy/fault.js';
import { Unsupported } from './report.js';

const MIB = 2 ** 20;
export const MAX_FILE_BYTES = 16 * MIB;
const MAX_TOTAL_BYTES = 128 * MIB;
const MAX_ENTRIES = 10_000;
const MAX_PATH_LENGTH = 512;
/** Folders, and the Java code and connectors that no translation reads. */
const UNREAD = /(\/|\.(jar|zip|class|war|aar))$/i;

function entriesOf(zip: ZipFile): Promise<Entry[]> {
  const entries: Entry[] = [];
  return new Promise((resolve, reject) => {
    zip.on('error', reject).on('end', () => resolve(entries));
    zip.on('entry', (entry: Entry) => entries.push(entry) && zip.readEntry()).readEntry();
  });
}

/** The library refuses a path that leads out of the archive, and an entry that is larger than it says. */
async function inflate(zip: ZipFile): Promise<Map<string, Buffer>> {
  if (zip.entryCount > MAX_ENTRIES) throw new Error(`it has more than ${MAX_ENTRIES} entries`);
  const entries = (await entriesOf(zip)).filter(({ fileName }) => !UNREAD.test(fileName));
  const names = new Set<string>();
  let total = 0;
  for (const { fileName, uncompressedSize } of entries) {
    if (fileName.length > MAX_PATH_LENGTH) throw new Error(`a path in it is over ${MAX_PATH_LENGTH} characters`);
    if (/\p{Cc}|(^|\/)\.?\//u.test(fileName)) throw new Error(`${JSON.stringify(fileName)} is not a plain path`);
    if (names.size === names.add(fileName).size) throw new Error(`it holds ${fileName} twice`);
    if (uncompressedSize > MAX_FILE_BYTES) throw new Error(`${fileName} in it is over ${MAX_FILE_BYTES / MIB} MiB`);
    if ((total += uncompressedSize) > MAX_TOTAL_BYTES) throw new Error(`it holds over ${MAX_TOTAL_BYTES / MIB} MiB`);
  }
  const files = new Map<string, Buffer>();
  for (const entry of entries) {
    const stream = await promisify<Entry, NodeJS.ReadableStream>(zip.openReadStream.bind(zip))(entry);
    files.set(entry.fileName, await buffer(stream));
  }
  return files;
}

/** The files of a `.car`, in memory, by their path in it. Nothing is written to disk. */
export async function readArchive(file: string): Promise<Map<string, Buffer>> {
  let zip: ZipFile | undefined;
  try {
    zip = await promisify<string, Options, ZipFile>(yauzl.open)(file, { lazyEntries: true, autoClose: false });
    return await inflate(zip);
  } catch (error) {
    throw new Unsupported({ file, line: 1, column: 1 }, `the archive cannot be used: ${reasonOf(error)}`);
  } finally {
    zip?.close();
  }
}
