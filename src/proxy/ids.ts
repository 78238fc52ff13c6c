// Makes the ids by which replies are matched to their requests.
import { randomBytes } from 'node:crypto';

/** Opens every id of every Replyway instance, which lets one tell its peers' replies from other people's. */
export const ID_MARK = '4e91ea77';

/**
 * Ids that share a random prefix, so that one selector matches them all. They have the shape of a version 1 UUID:
 * Artemis shows its JMS clients no other message id, and overwrites the version and variant digits of any UUID.
 */
export class IdSequence {
  readonly prefix = `${ID_MARK}-${randomBytes(7)
    .toString('hex')
    .replace(/(....)(...)(...)/, '$1-1$2-8$3-')}`;
  #count = 0;

  next(): string {
    this.#count = (this.#count + 1) >>> 0;
    return this.prefix + this.#count.toString(16).padStart(8, '0');
  }
}
