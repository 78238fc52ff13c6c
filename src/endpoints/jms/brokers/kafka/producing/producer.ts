// Sends records to the leaders of their partitions. The client's producer holds up every partition while one retries.
import { initProducerIdV2 } from '@platformatic/kafka';
import { Fault } from '../../../../../proxy/fault.js';
import type { Sending } from '../../../connection.js';
import { REQUEST_TIMEOUT, type Cluster, type Leaders } from '../cluster.js';
import { labelOf, type Address, type Links } from '../links.js';
import type { KafkaRecord } from '../records/record.js';
import { produce } from '../records/requests.js';
import { assertAccepted, faultOf, lostConnection, Refusal } from '../refusals.js';
import { BATCH_BYTES, Lane, type Identity } from './lane.js';
import { Outgoing } from './outgoing.js';
import { partitionOf } from './partitioner.js';

interface SendOptions {
  readonly partition?: number;
  /** Finds the topic's leaders where they are not known, and may create it. */
  readonly lookUp?: () => Promise<Leaders>;
}

/** One topic's lanes, by their partitions. */
interface Outlet {
  readonly lanes: Lane[];
  /** The lane that takes records with no key, until its next batch leaves or is full. */
  keyless: Lane | undefined;
  keylessBytes: number;
  turn: number;
}

/** A node ends a socket that sends it more than 100 MiB at once, by default. */
const LARGEST_RECORD = 90 * 2 ** 20;
const REQUEST_BYTES = 4 * 2 ** 20;
/** How long a leader may wait for its replicas. */
const REPLICATION_TIMEOUT = 10_000;

/** Each node has one request under way. What is sent meanwhile goes together in the next. */
export class Producer {
  readonly #links: Links;
  readonly #outlets = new Map<string, Outlet>();
  /** The records that wait for their topic to be looked up. */
  readonly #unplaced = new Map<string, Outgoing[]>();
  /** The lanes that have records, longest waiting first. */
  readonly #filled = new Set<Lane>();
  readonly #underWay = new Map<string, readonly Lane[]>();
  #identity: Identity | undefined;
  #isIdentifying = false;
  #isFlushDue = false;

  constructor(private readonly cluster: Cluster) {
    this.#links = cluster.openLinks(REQUEST_TIMEOUT);
  }

  send(topic: string, record: KafkaRecord, { partition, lookUp }: SendOptions = {}): Sending {
    const outgoing = new Outgoing(topic, record, partition);
    const leaders = this.cluster.knownLeadersOf(topic);
    const unplaced = this.#unplaced.get(topic);
    if (this.cluster.isClosed) outgoing.fail(lostConnection());
    else if (outgoing.size > LARGEST_RECORD) outgoing.fail(outgoing.tooLarge());
    else if (unplaced) unplaced.push(outgoing);
    else if (!leaders) void this.#placeAfter(lookUp?.() ?? this.cluster.leadersOf(topic), outgoing);
    else if ((partition ?? 0) < leaders.length) this.#place(outgoing, leaders);
    // The partition may have been added since the last heartbeat.
    else
      void this.#placeAfter(
        this.cluster.refresh().then(() => this.cluster.leadersOf(topic)),
        outgoing,
      );
    return outgoing;
  }

  /** Fails all that is not confirmed. */
  close(): void {
    const fault = lostConnection();
    const underWay = new Set([...this.#underWay.values()].flat());
    for (const lane of this.#filled) lane.failAll(fault, underWay.has(lane));
    this.#filled.clear();
    for (const records of this.#unplaced.values()) for (const outgoing of records.splice(0)) outgoing.fail(fault);
  }

  async #placeAfter(lookingUp: Promise<Leaders>, first: Outgoing): Promise<void> {
    const { topic } = first;
    const records = [first];
    this.#unplaced.set(topic, records);
    try {
      const leaders = await lookingUp;
      for (const outgoing of records) this.#place(outgoing, leaders);
    } catch (error) {
      for (const outgoing of records) outgoing.fail(faultOf(error, `topic ${topic}`));
    }
    this.#unplaced.delete(topic);
  }

  #place(outgoing: Outgoing, leaders: Leaders): void {
    const { topic, record, partition } = outgoing;
    if ((partition ?? 0) >= leaders.length) {
      return outgoing.fail(new Fault('unroutable', 'not-sent', `Kafka's topic ${topic} has no partition ${partition}`));
    }
    const outlet = this.#outletOf(topic, leaders.length);
    const fixed = partition ?? (record.key === null ? undefined : partitionOf(record.key, leaders.length));
    const lane = fixed === undefined ? (outlet.keyless ??= nextInTurn(outlet, leaders)) : (outlet.lanes[fixed] as Lane);
    lane.add(outgoing);
    if (lane === outlet.keyless && (outlet.keylessBytes += outgoing.size) >= BATCH_BYTES) outlet.keyless = undefined;
    this.#filled.add(lane);
    this.#flushSoon();
  }

  #outletOf(topic: string, partitions: number): Outlet {
    let outlet = this.#outlets.get(topic);
    if (!outlet) {
      outlet = { lanes: [], keyless: undefined, keylessBytes: 0, turn: Math.floor(Math.random() * partitions) };
      this.#outlets.set(topic, outlet);
    }
    while (outlet.lanes.length < partitions) outlet.lanes.push(new Lane(topic, outlet.lanes.length, this.#retire));
    return outlet;
  }

  readonly #retire = (identity: Identity): void => {
    if (this.#identity === identity) this.#identity = undefined;
  };

  /** Waits for the end of this turn of the event loop, so that the records of its other calls go along. */
  #flushSoon(): void {
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    setImmediate(() => {
      this.#isFlushDue = false;
      this.#flush();
    });
  }

  #flush(): void {
    if (this.#filled.size === 0) return;
    if (!this.#identity) return void this.#identify();
    const byLeader = new Map<Address, Lane[]>();
    for (const lane of this.#filled) {
      if (lane.isBusy) continue;
      const leader = this.cluster.knownLeadersOf(lane.topic)?.[lane.partition];
      if (!leader) void this.#awaitLeader(lane);
      else if (!byLeader.get(leader)?.push(lane)) byLeader.set(leader, [lane]);
    }
    for (const [leader, lanes] of byLeader) {
      if (!this.#underWay.has(labelOf(leader))) void this.#sendTo(leader, lanes, this.#identity);
    }
  }

  async #identify(): Promise<void> {
    if (this.#isIdentifying) return;
    this.#isIdentifying = true;
    try {
      this.#identity = await this.cluster.persist('a producer id', async () => {
        const { producerId, producerEpoch, errorCode } = await this.cluster.ask(initProducerIdV2.api, null, 0);
        assertAccepted({ errorCode });
        return { producerId, producerEpoch };
      });
    } catch (fault) {
      for (const lane of this.#filled) {
        if (lane.isBusy) continue;
        lane.failAll(fault as Fault, false);
        this.#release(lane);
      }
    }
    this.#isIdentifying = false;
    this.#flushSoon();
  }

  async #sendTo(leader: Address, ready: readonly Lane[], identity: Identity): Promise<void> {
    const batches = [];
    let bytes = 0;
    for (const lane of ready) {
      if (bytes > REQUEST_BYTES) break;
      const next = lane.nextBatch(identity);
      batches.push(next);
      bytes += next.batch.length;
      this.#occupy(lane);
    }
    const lanes = ready.slice(0, batches.length);
    this.#underWay.set(labelOf(leader), lanes);
    try {
      const { responses } = await this.#links.ask(leader, produce, batches, REPLICATION_TIMEOUT);
      for (const lane of lanes) {
        const answers = responses.find(({ name }) => name === lane.topic)?.partitionResponses;
        const answer = answers?.find(({ index }) => index === lane.partition);
        const refusal = answer?.errorCode ? new Refusal(answer.errorCode, answer.errorMessage) : undefined;
        if (answer && (!refusal || refusal.id === 'DUPLICATE_SEQUENCE_NUMBER')) {
          lane.noteStored(Number(answer.baseOffset));
          this.#release(lane);
        } else void this.#recover(lane, refusal ?? new Error('the answer left a partition out'));
      }
    } catch (error) {
      for (const lane of lanes) void this.#recover(lane, error);
    }
    this.#underWay.delete(labelOf(leader));
    this.#flushSoon();
  }

  async #recover(lane: Lane, error: unknown): Promise<void> {
    if (lane.noteFailedAttempt(error)) await this.cluster.backOff(lane.failures);
    this.#release(lane);
  }

  async #awaitLeader(lane: Lane): Promise<void> {
    this.#occupy(lane);
    try {
      await this.cluster.leadersOf(lane.topic);
      lane.noteObstacle(new Error(`partition ${lane.partition} has no leader`));
      await this.cluster.backOff(lane.failures);
    } catch (fault) {
      lane.failAll(fault as Fault, false);
    }
    this.#release(lane);
  }

  #occupy(lane: Lane): void {
    lane.isBusy = true;
    const outlet = this.#outlets.get(lane.topic) as Outlet;
    if (outlet.keyless === lane) outlet.keyless = undefined;
  }

  #release(lane: Lane): void {
    lane.isBusy = false;
    this.#filled.delete(lane);
    if (lane.isEmpty) return;
    this.#filled.add(lane);
    this.#flushSoon();
  }
}

/** The next lane for records with no key. One whose partition is in trouble is passed over. */
function nextInTurn(outlet: Outlet, leaders: Leaders): Lane {
  outlet.keylessBytes = 0;
  for (let left = leaders.length; ; left--) {
    const lane = outlet.lanes[outlet.turn++ % leaders.length] as Lane;
    const isInTrouble = !leaders[lane.partition] || (lane.failures > 0 && !lane.isEmpty);
    if (!isInTrouble || left === 0) return lane;
  }
}
