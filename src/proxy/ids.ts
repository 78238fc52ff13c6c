import { randomBytes } from 'node:crypto';

/** Opens every id of every Replyway instance, which lets one tell its peers' replies from other people's. */
export const ID_MARK = '4e91ea77';

/**
 * Ids that share a random prefix, so that one selector matches them all. They have the shape of a UUID, the only
 * shape of message id that Artemis shows to its JMS clients.
 */
export class IdSequence {
  readonly prefix = `${ID_MARK}-${randomBytes(8)
    .toString('hex')
    .replace(/(....)(....)(....)/, '$1-$2-$3-')}`;
  #count = 0;

  next(): string {
    this.#count = (this.#count + 1) >>> 0;
    return this.prefix + this.#count.toString(16).padStart(8, '0');
  }
}
