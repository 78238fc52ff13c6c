// What is known of a Kafka cluster: its nodes, and which of them leads each partition.
import { setMaxListeners } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { findCoordinatorV3, metadataV9, type API, type MetadataResponse } from '@platformatic/kafka';
import { backoffDelay } from '../../../../proxy/durations.js';
import { Fault, reasonOf } from '../../../../proxy/fault.js';
import type { ConnectOptions } from '../../connection.js';
import { labelOf, Links, type Address } from './links.js';
import { assertAccepted, faultOf, isTransient, missingTopic, Refusal } from './refusals.js';

/** The leader of each partition of a topic, by the partition's number. Undefined while it has none. */
export type Leaders = readonly (Address | undefined)[];

const RETRY_BACKOFF = { delay: 20, maxDelay: 500 };
/** How long a node may take over a request that does not wait by design. */
export const REQUEST_TIMEOUT = 15_000;
/** How long to wait for a partition or a group to get a new leader. Kafka notices a dead node after 9 seconds. */
export const FAILOVER_TIME = 20_000;
const SHORTEST_HEARTBEAT_TIMEOUT = 2000;
/** A node that is cut off from the others goes on answering with what it last knew, so none is trusted for long. */
const CHANGE_INFORMANT = { every: 60_000, afterFailures: 5 };
/** Nothing else tells of a partition that was added. */
const REFRESH_WITHOUT_HEARTBEATS = 60_000;
const GROUP_KEY = 0;

/** Follows the cluster by asking for its metadata at each heartbeat. One node's death is no loss while another answers. */
export class Cluster {
  /** For requests that are answered promptly. */
  readonly links: Links;
  /** The node that takes requests to create a topic. */
  controller: Address;
  readonly #forMetadata: Links;
  readonly #others = new Set<Links>();
  readonly #closing = new AbortController();
  readonly #topics = new Map<string, Leaders>();
  readonly #listeners = new Set<() => void>();
  /** The node that answered last. */
  #informant: Address;
  #informantUntil = performance.now() + CHANGE_INFORMANT.every;
  #nodes: Address[] = [];
  /** The next look at the metadata, while it has not begun, and the topics that it must add. */
  #next: { readonly topics: Set<string>; readonly answer: Promise<MetadataResponse> } | undefined;
  #latest: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    readonly options: ConnectOptions,
    /** Called when no node answers. */
    private readonly onLost: (reason: Error) => void,
  ) {
    this.controller = this.#informant = { host: options.host, port: options.port };
    const timeout = Math.max(options.heartbeat, SHORTEST_HEARTBEAT_TIMEOUT);
    this.#forMetadata = new Links(options, timeout, { onBroken: () => this.refreshSoon(), onClosed: () => undefined });
    this.links = this.openLinks(REQUEST_TIMEOUT);
    setMaxListeners(0, this.#closing.signal);
  }

  get isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** Further sockets, which end with the cluster's own unless their user closes them sooner. */
  openLinks(timeout: number): Links {
    const onClosed = () => this.#others.delete(links);
    const links: Links = new Links(this.options, timeout, { onBroken: () => this.refreshSoon(), onClosed });
    this.#others.add(links);
    if (this.isClosed) links.close();
    return links;
  }

  /** Asks any node. */
  ask<Arguments extends unknown[], Response>(api: API<Arguments, Response>, ...request: Arguments): Promise<Response> {
    return this.links.ask(this.#informant, api, ...request);
  }

  async coordinatorOf(group: string): Promise<Address> {
    const [coordinator] = (await this.ask(findCoordinatorV3.api, GROUP_KEY, [group])).coordinators;
    assertAccepted(coordinator);
    return coordinator;
  }

  /** Undefined for a topic that is missing, or was never asked about. */
  knownLeadersOf(topic: string): Leaders | undefined {
    return this.#topics.get(topic);
  }

  /** Rejects with a Fault for a topic that is missing or forbidden. From then on, the topic's leaders are followed. */
  async leadersOf(topic: string): Promise<Leaders> {
    return this.#topics.get(topic) ?? this.persist(`topic ${topic}`, () => this.#lookUp(topic));
  }

  /** Calls `listener` after each look at the metadata, until the returned function is called. */
  onRefresh(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** The same for its end. */
  onClose(listener: () => void): () => void {
    const { signal } = this.#closing;
    signal.addEventListener('abort', listener);
    return () => signal.removeEventListener('abort', listener);
  }

  /** Resolves with metadata that was asked for after this call. Calls that come together share one request. */
  refresh(furtherTopic?: string): Promise<MetadataResponse> {
    if (!this.#next) {
      const topics = new Set<string>();
      const answer = this.#latest.then(() => {
        this.#next = undefined;
        return this.#askForMetadata([...new Set([...this.#topics.keys(), ...topics])]);
      });
      this.#next = { topics, answer };
      this.#latest = answer.catch(() => undefined);
    }
    if (furtherTopic !== undefined) this.#next.topics.add(furtherTopic);
    return this.#next.answer;
  }

  refreshSoon(): void {
    if (!this.isClosed) void this.refresh();
  }

  /** Waits before a further try, and learns meanwhile what has moved. Never rejects. */
  async backOff(failures: number): Promise<void> {
    const { signal } = this.#closing;
    if (failures % CHANGE_INFORMANT.afterFailures === 0) this.#informantUntil = 0;
    await pause(backoffDelay(RETRY_BACKOFF, failures), undefined, { signal })
      .then(() => this.refresh())
      .catch(() => undefined);
  }

  /** Repeats `attempt` through a change of leader. Rejects with a Fault that names `subject`. */
  async persist<Result>(subject: string, attempt: () => Promise<Result>): Promise<Result> {
    const giveUpAt = performance.now() + FAILOVER_TIME;
    for (let failures = 1; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        if (!isTransient(error) || this.isClosed || performance.now() > giveUpAt) throw faultOf(error, subject);
      }
      await this.backOff(failures);
    }
  }

  close(): void {
    this.#closing.abort();
    clearTimeout(this.#timer);
    for (const links of [this.#forMetadata, ...this.#others]) links.close();
  }

  async #lookUp(topic: string): Promise<Leaders> {
    const { topics } = await this.refresh(topic);
    const leaders = this.#topics.get(topic);
    if (leaders) return leaders;
    const errorCode = topics.find(({ name }) => name === topic)?.errorCode;
    const refusal = errorCode ? new Refusal(errorCode) : undefined;
    if (!refusal || refusal.id === 'UNKNOWN_TOPIC_OR_PARTITION') throw missingTopic(topic);
    if (refusal.id !== 'INVALID_TOPIC_EXCEPTION') throw refusal;
    throw new Fault('unroutable', 'not-sent', `${JSON.stringify(topic)} cannot be the name of a Kafka topic`);
  }

  async #askForMetadata(topics: string[]): Promise<MetadataResponse> {
    const ask = async (node: Address) => ({
      node,
      metadata: await this.#forMetadata.ask(node, metadataV9.api, topics, false),
    });
    try {
      const first = this.#nodeToAsk();
      const { node, metadata } = await ask(first).catch((error: unknown) => {
        // What silenced this socket has probably silenced the node's others, whose requests would wait far longer.
        for (const links of this.#others) links.drop(first);
        // The same node is asked again too, since only its socket may have ended.
        const candidates = [this.#informant, ...this.#otherNodes()].map(ask);
        return Promise.any(candidates).catch(() => Promise.reject(new Error(reasonOf(error))));
      });
      this.#informant = node;
      this.#forMetadata.keepOnly(new Set([labelOf(node)]));
      this.#learn(metadata);
      return metadata;
    } catch (error) {
      this.onLost(error as Error);
      throw error;
    }
  }

  #otherNodes(): Address[] {
    return this.#nodes.filter((node) => labelOf(node) !== labelOf(this.#informant));
  }

  #nodeToAsk(): Address {
    if (performance.now() < this.#informantUntil) return this.#informant;
    this.#informantUntil = performance.now() + CHANGE_INFORMANT.every;
    const others = this.#otherNodes();
    return others[Math.floor(Math.random() * others.length)] ?? this.#informant;
  }

  #learn({ brokers, controllerId, topics }: MetadataResponse): void {
    if (this.isClosed) return;
    const byId = new Map(brokers.map((node) => [node.nodeId, node]));
    if (brokers.length > 0) this.#nodes = brokers;
    this.controller = byId.get(controllerId) ?? this.#informant;
    for (const { name, errorCode, partitions } of topics) {
      const leaders: (Address | undefined)[] = [];
      for (const { partitionIndex, leaderId } of partitions) leaders[partitionIndex] = byId.get(leaderId);
      if (errorCode === 0 && leaders.length > 0) this.#topics.set(name, leaders);
      else this.#topics.delete(name);
    }
    const alive = new Set([...brokers, this.#informant].map(labelOf));
    for (const links of this.#others) links.keepOnly(alive);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.refreshSoon(), this.options.heartbeat || REFRESH_WITHOUT_HEARTBEATS);
    for (const listener of this.#listeners) listener();
  }
}
