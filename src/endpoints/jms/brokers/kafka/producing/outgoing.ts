// A record from the moment it is sent until Kafka confirms or refuses it.
import { Fault } from '../../../../../proxy/fault.js';
import type { Sending } from '../../../connection.js';
import { messageIdOf } from '../mapping.js';
import { sizeOf, type SizedRecord } from '../records/encode.js';
import type { KafkaRecord } from '../records/record.js';

export class Outgoing implements Sending, SizedRecord {
  readonly size: number;
  readonly queuedAt = performance.now();
  readonly confirmed: Promise<void>;
  fail!: (fault: Fault) => void;
  #resolve!: () => void;
  #offset: number | undefined;

  constructor(
    readonly topic: string,
    readonly record: KafkaRecord,
    /** Where it must go, if its sender says; and later, where it went. */
    public partition: number | undefined,
  ) {
    this.size = sizeOf(record);
    this.confirmed = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.fail = reject;
    });
  }

  get messageId(): string | undefined {
    return this.#offset === undefined ? undefined : messageIdOf(this.topic, this.partition as number, this.#offset);
  }

  confirm(partition: number, offset: number | undefined): void {
    this.partition = partition;
    this.#offset = offset;
    this.#resolve();
  }

  tooLarge(): Fault {
    const detail = `the record has ${this.size} bytes, which is more than Kafka's topic ${this.topic} takes`;
    return new Fault('too-large', 'not-sent', detail, "raise the topic's max.message.bytes");
  }
}
