// How a dead letter is stored on a compacted topic, which keeps only the last record of each key.
import type { Field, Header, KafkaRecord, StoredRecord } from '../records/record.js';

/** The first header of every letter: the key that its message had, or null. The record's own key is the letter's id. */
const KEY = 'replywayKey';
/** Follows it if the message's value was null, which a letter's cannot be without removing it. */
const WAS_TOMBSTONE = 'replywayTombstone';
/** The only header of the tombstone that removes a letter. */
const REMOVED = 'replywayRemoved';

export function letterRecordOf(id: string, { key, value, headers }: KafkaRecord): KafkaRecord {
  const own: Header[] = [[KEY, key]];
  if (value === null) own.push([WAS_TOMBSTONE, 'true']);
  return { key: id, value: value ?? Buffer.alloc(0), headers: [...own, ...headers] };
}

/** The reverse of `letterRecordOf`. Any other record is given as it is. */
export function originalOf(record: StoredRecord): StoredRecord {
  const { headers } = record;
  if (headers[0]?.[0] !== KEY) return record;
  const wasTombstone = headers[1]?.[0] === WAS_TOMBSTONE;
  const value = wasTombstone ? null : record.value;
  return { ...record, key: headers[0][1], value, headers: headers.slice(wasTombstone ? 2 : 1) };
}

export const removalOf = (key: Field): KafkaRecord => ({ key, value: null, headers: [[REMOVED, 'true']] });

/** It is no message, so a proxy that consumes a topic of letters passes over it. */
export const isRemoval = ({ value, headers }: KafkaRecord): boolean => value === null && headers[0]?.[0] === REMOVED;
