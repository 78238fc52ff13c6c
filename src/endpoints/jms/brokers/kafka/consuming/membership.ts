// Keeps a subscription in its consumer group. The client's consumer gives partitions up without waiting for their work.
import {
  decodeConsumerProtocolAssignment,
  decodeConsumerProtocolSubscription,
  encodeConsumerProtocolAssignment,
  encodeConsumerProtocolSubscription,
  heartbeatV3,
  joinGroupV5,
  leaveGroupV3,
  syncGroupV3,
  type TopicPartitions,
} from '@platformatic/kafka';
import { waitAtMost } from '../../../../../proxy/durations.js';
import { Fault } from '../../../../../proxy/fault.js';
import { REQUEST_TIMEOUT, type Cluster } from '../cluster.js';
import type { Address, Links } from '../links.js';
import { commitOffsets, type Commit } from '../offsets.js';
import { assertAccepted, faultOf, isRefusal, isTransient } from '../refusals.js';
import { assign } from './assignor.js';

/** What a group's changes mean for a subscription. */
export interface Member {
  /** The partitions that it still works on. */
  owned(): number[];
  onAssigned(partitions: readonly number[]): void;
  /** Others may have its partitions already. */
  onLost(): void;
  /** Kafka will not have it in the group. */
  onFailed(fault: Fault): void;
}

/** Java's consumers offer this protocol by default, so they can be in the same group. */
const PROTOCOL = 'cooperative-sticky';
/** The first version of a subscription that names its generation. */
const PROTOCOL_VERSION = 2;
/** A member learns of a rebalance only from a heartbeat, and all others wait for it. */
const HEARTBEAT_EVERY = 500;
/** The range that Kafka allows by default. */
const SESSION_TIMEOUT = { least: 6000, most: 1_800_000 };
const TIME_TO_LEAVE = 3000;
const NO_GENERATION = -1;

const EXPELLED = ['UNKNOWN_MEMBER_ID', 'ILLEGAL_GENERATION'];

const partitionsOf = (topic: string, all: readonly TopicPartitions[]) =>
  all.flatMap((one) => (one.topic === topic ? one.partitions : []));

export class Membership {
  /** A join waits for the other members, and must not hold up heartbeats and commits. */
  readonly #forJoining: Links;
  readonly #sessionTimeout: number;
  readonly #heartbeats: NodeJS.Timeout;
  /** Until then, the group cannot have expelled this member for its silence. It is on the monotonic clock. */
  #leaseEnd = Infinity;
  #coordinator: Address | undefined;
  #memberId = '';
  #generation = NO_GENERATION;
  /** While this member leads the group, how many partitions of each topic it shared out. */
  readonly #sharedOut = new Map<string, number>();
  #mustJoin = false;
  #isJoining = false;
  #isBeating = false;
  #hasLeft = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly group: string,
    private readonly topic: string,
    private readonly member: Member,
  ) {
    const { least, most } = SESSION_TIMEOUT;
    this.#sessionTimeout = Math.min(Math.max(3 * cluster.options.heartbeat, least), most);
    // A group may rightly keep a join waiting for minutes. So may a dead socket, and asking again does no harm.
    this.#forJoining = cluster.openLinks(Math.min(this.#sessionTimeout, REQUEST_TIMEOUT));
    this.#heartbeats = setInterval(() => void this.#beat(), HEARTBEAT_EVERY);
    this.join();
  }

  /** Has the group share its partitions out anew. */
  join(): void {
    this.#mustJoin = true;
    if (!this.#isJoining) void this.#joinUntilSettled();
  }

  /** Gives the partitions up if the group may have passed them on. No timer can do this, as the process may have been frozen. */
  checkLease(): void {
    if (performance.now() <= this.#leaseEnd) return;
    this.#noteExpelled();
    this.join();
  }

  /** Resolves with whether Kafka took the commit. */
  commit(commits: ReadonlyMap<number, Commit>): Promise<boolean> {
    const committer = { group: this.group, generation: this.#generation, memberId: this.#memberId };
    return this.#asMember((coordinator) => commitOffsets(this.cluster, coordinator, committer, this.topic, commits));
  }

  /** Tells the group, so that the others take over at once. Never rejects. */
  async leave(): Promise<void> {
    this.#hasLeft = true;
    clearInterval(this.#heartbeats);
    this.#forJoining.close();
    if (!this.#coordinator || !this.#memberId) return;
    const members = [{ memberId: this.#memberId, groupInstanceId: null }];
    const leaving = this.cluster.links.ask(this.#coordinator, leaveGroupV3.api, this.group, members);
    await waitAtMost(TIME_TO_LEAVE, leaving).catch(() => undefined);
  }

  async #findCoordinator(): Promise<Address> {
    return (this.#coordinator ??= await this.cluster.coordinatorOf(this.group));
  }

  async #joinUntilSettled(): Promise<void> {
    this.#isJoining = true;
    for (let failures = 0; this.#mustJoin && !this.#hasLeft && !this.cluster.isClosed;) {
      this.#mustJoin = false;
      try {
        await this.#joinOnce();
      } catch (error) {
        this.#mustJoin = true;
        if (isRefusal(error, ...EXPELLED)) this.#noteExpelled(error);
        else if (!isRefusal(error, 'MEMBER_ID_REQUIRED', 'REBALANCE_IN_PROGRESS')) {
          this.#noteFailure(error);
          await this.cluster.backOff(++failures);
        }
      }
    }
    // A firewall may drop an idle socket without a word, so the next join opens a new one.
    this.#forJoining.dropAll();
    this.#isJoining = false;
  }

  async #joinOnce(): Promise<void> {
    const { group, topic } = this;
    const coordinator = await this.#findCoordinator();
    const metadata = encodeConsumerProtocolSubscription({
      version: PROTOCOL_VERSION,
      topics: [topic],
      ownedPartitions: [{ topic, partitions: this.member.owned() }],
      generationId: this.#generation,
    });
    const timeouts = [this.#sessionTimeout, Math.max(this.#sessionTimeout, REQUEST_TIMEOUT)] as const;
    const protocols = [{ name: PROTOCOL, metadata }];
    const joined = await this.#forJoining.ask(
      coordinator,
      joinGroupV5.api,
      group,
      ...timeouts,
      this.#memberId,
      null,
      'consumer',
      protocols,
    );
    // A first attempt is refused with the id to use.
    this.#memberId = joined.memberId || this.#memberId;
    assertAccepted(joined);
    this.#generation = joined.generationId;
    this.#sharedOut.clear();
    const shares = joined.leader === this.#memberId ? await this.#shareOut(joined.members) : [];
    const askedAt = performance.now();
    const synced = await this.#forJoining.ask(
      coordinator,
      syncGroupV3.api,
      group,
      this.#generation,
      this.#memberId,
      null,
      null,
      null,
      shares,
    );
    assertAccepted(synced);
    if (this.#hasLeft) return;
    this.#leaseEnd = askedAt + this.#sessionTimeout;
    this.member.onAssigned(partitionsOf(topic, decodeConsumerProtocolAssignment(synced.assignment).assignedPartitions));
  }

  /** The leader's work. Other members may read other topics, so it shares out every topic that any of them names. */
  async #shareOut(members: readonly { memberId: string; metadata: Buffer }[]) {
    const applicants = members.map(({ memberId, metadata }) => ({
      memberId,
      ...decodeConsumerProtocolSubscription(metadata),
      assignedPartitions: [] as TopicPartitions[],
    }));
    for (const topic of new Set(applicants.flatMap(({ topics }) => topics))) {
      const { length: partitions } = await this.cluster.leadersOf(topic).catch((fault: Fault) => {
        if (topic === this.topic || fault.kind === 'broker-down') throw fault;
        return [];
      });
      const readers = applicants.filter(({ topics }) => topics.includes(topic));
      const shares = assign(
        partitions,
        readers.map((one) => ({
          id: one.memberId,
          owned: partitionsOf(topic, one.ownedPartitions),
          generation: one.generationId,
        })),
      );
      for (const one of readers) one.assignedPartitions.push({ topic, partitions: shares.get(one.memberId) ?? [] });
      this.#sharedOut.set(topic, partitions);
    }
    return applicants.map(({ memberId, assignedPartitions }) => ({
      memberId,
      assignment: encodeConsumerProtocolAssignment({ version: PROTOCOL_VERSION, assignedPartitions }),
    }));
  }

  async #beat(): Promise<void> {
    this.checkLease();
    if (this.#isBeating) return;
    this.#isBeating = true;
    const member = [this.group, this.#generation, this.#memberId, null] as const;
    await this.#asMember(async (coordinator) => {
      assertAccepted(await this.cluster.links.ask(coordinator, heartbeatV3.api, ...member));
    });
    this.#isBeating = false;
    if (!this.#isJoining && this.#hasTopicGrown()) this.join();
  }

  #hasTopicGrown(): boolean {
    return [...this.#sharedOut].some(([topic, count]) => count < (this.cluster.knownLeadersOf(topic)?.length ?? 0));
  }

  /** Makes a request in the present generation, and acts on what the answer says of the group. */
  async #asMember(request: (coordinator: Address) => Promise<void>): Promise<boolean> {
    const generation = this.#generation;
    if (generation === NO_GENERATION) return false;
    const leaseEnd = performance.now() + this.#sessionTimeout;
    const renewLease = () => {
      if (generation === this.#generation) this.#leaseEnd = Math.max(this.#leaseEnd, leaseEnd);
    };
    try {
      await request(await this.#findCoordinator());
      renewLease();
      return true;
    } catch (error) {
      if (isRefusal(error, 'REBALANCE_IN_PROGRESS')) renewLease();
      if (!isRefusal(error, 'REBALANCE_IN_PROGRESS', ...EXPELLED)) this.#noteFailure(error);
      // A join that is under way, or has ended since, knows better.
      else if (!this.#isJoining && generation === this.#generation) {
        if (isRefusal(error, ...EXPELLED)) this.#noteExpelled(error);
        this.join();
      }
      return false;
    }
  }

  #noteExpelled(error?: unknown): void {
    if (isRefusal(error, 'UNKNOWN_MEMBER_ID')) this.#memberId = '';
    this.#generation = NO_GENERATION;
    this.#leaseEnd = Infinity;
    this.member.onLost();
  }

  #noteFailure(error: unknown): void {
    if (isTransient(error) || (error instanceof Fault && error.kind === 'broker-down')) this.#coordinator = undefined;
    else if (!this.#hasLeft) this.member.onFailed(faultOf(error, `group ${this.group}`));
  }
}
