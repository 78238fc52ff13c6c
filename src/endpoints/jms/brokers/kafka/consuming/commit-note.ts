// What a partition's owner tells the next one, in the text that Kafka keeps beside a committed offset.

const MARK = 'replyway1';

/** Both parts begin at the committed offset. */
export interface CommitNote {
  /** A bit for each offset, which is set if its record is finished. */
  readonly finished: Buffer;
  /** A byte for each offset, which counts attempts that never ended. Absent once the owner has let go of the partition. */
  readonly attempts?: Buffer;
}

export function writeNote({ finished, attempts }: CommitNote): string {
  const parts = attempts ? [finished, attempts] : [finished];
  return [MARK, ...parts.map((part) => part.toString('base64'))].join(':');
}

/** Another client's note says nothing. */
export function readNote(text = ''): CommitNote {
  const [mark, ...parts] = text.split(':');
  const [finished = Buffer.alloc(0), attempts] = mark === MARK ? parts.map((part) => Buffer.from(part, 'base64')) : [];
  return { finished, attempts };
}
