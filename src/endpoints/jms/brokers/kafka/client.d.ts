// The parts of Kafka's client that the adapter uses. npm does not install it on Node 20, where the build must work too.
declare module '@platformatic/kafka' {
  import type { EventEmitter } from 'node:events';
  import type { Socket } from 'node:net';
  import type { ConnectionOptions as TlsOptions } from 'node:tls';

  export interface SASLOptions {
    mechanism: string;
    username?: string;
    password?: string;
    token?: string | (() => Promise<string>);
    authBytesValidator?(answer: Buffer, callback: (error: Error | null, answer?: Buffer) => void): void;
  }

  export class Connection extends EventEmitter {
    constructor(
      clientId: string,
      options: { connectTimeout: number; requestTimeout: number; tls?: TlsOptions; sasl?: SASLOptions },
    );
    readonly socket: Socket | undefined;
    connect(host: string, port: number): Promise<void>;
    close(): Promise<void>;
  }

  /** A response in which some error code is not 0. */
  export class ResponseError extends Error {
    readonly response: unknown;
  }

  export const protocolErrorsCodesById: Record<number, string | undefined>;
  export const protocolErrors: Record<string, { canRetry: boolean; message: string } | undefined>;
  export function crc32c(data: Writer['dynamicBuffer']): number;
  export const compressionsAlgorithms: Record<'snappy' | 'lz4', { decompressSync(data: Buffer): Buffer }>;

  // In these two, `compact` and `tagged` choose the encoding of a request's later versions.
  export class Writer {
    static create(): Writer;
    readonly dynamicBuffer: object;
    append(bytes: Buffer): this;
    appendInt8(value: number): this;
    appendInt16(value: number): this;
    appendInt32(value: number): this;
    appendInt64(value: bigint): this;
    appendString(value: string | null, compact: boolean): this;
    appendBytes(value: Buffer, compact: boolean): this;
    appendArray<Item>(
      items: Item[],
      write: (writer: Writer, item: Item) => void,
      compact: boolean,
      tagged: boolean,
    ): this;
  }

  export class Reader {
    skip(bytes: number): this;
    readInt16(): number;
    readInt32(): number;
    readInt64(): bigint;
    readString(compact: boolean): string;
    readNullableBytes(compact: boolean): Buffer | null;
    readArray<Item>(read: (reader: Reader) => Item, compact: boolean, tagged: boolean): Item[];
  }

  /** One version of one request. */
  export interface API<Arguments extends unknown[], Response> {
    readonly key: number;
    readonly version: number;
    async(connection: Connection, ...request: Arguments): Promise<Response>;
  }

  export function createAPI<Arguments extends unknown[], Response>(
    key: number,
    version: number,
    createRequest: (...request: Arguments) => Writer,
    parseResponse: (correlationId: number, key: number, version: number, reader: Reader) => Response,
    hasTaggedRequestHeader: boolean,
    hasTaggedResponseHeader: boolean,
  ): API<Arguments, Response>;

  interface Request<Arguments extends unknown[], Response> {
    readonly api: API<Arguments, Response>;
  }

  interface Coded {
    errorCode: number;
  }

  interface ByTopic<Partition> {
    name: string;
    partitions: ({ partitionIndex: number } & Partition)[];
  }

  export const apiVersionsV3: Request<
    [software: string, version: string],
    Coded & { apiKeys: { apiKey: number; minVersion: number; maxVersion: number }[] }
  >;

  export interface MetadataResponse {
    brokers: { nodeId: number; host: string; port: number }[];
    controllerId: number;
    topics: (Coded &
      ByTopic<{ leaderId: number; replicaNodes: number[]; isrNodes: number[] }> & {
        topicAuthorizedOperations: number;
      })[];
  }
  export const metadataV9: Request<
    [topics: string[], createsTopics: boolean, listsOperations?: boolean],
    MetadataResponse
  >;

  export const createTopicsV5: Request<
    [
      topics: {
        name: string;
        numPartitions: number;
        replicationFactor: number;
        assignments: never[];
        configs: { name: string; value: string }[];
      }[],
      timeout: number,
      onlyValidates: boolean,
    ],
    { topics: (Coded & { errorMessage: string | null })[] }
  >;

  export const describeConfigsV2: Request<
    [resources: [{ resourceType: number; resourceName: string; configurationKeys: string[] }]],
    { results: [Coded & { errorMessage: string | null; configs: { name: string; value: string | null }[] }] }
  >;

  export const describeGroupsV4: Request<
    [groups: [string], listsOperations: boolean],
    { groups: [Coded & { members: unknown[] }] }
  >;

  export const initProducerIdV2: Request<
    [transactionalId: null, transactionTimeout: number],
    Coded & { producerId: bigint; producerEpoch: number }
  >;

  export interface ProduceResponse {
    responses: {
      name: string;
      partitionResponses: (Coded & { index: number; baseOffset: bigint; errorMessage: string | null })[];
    }[];
  }
  export const produceV8: {
    parseResponse(this: void, correlationId: number, key: number, version: number, reader: Reader): ProduceResponse;
  };

  export const listOffsetsV5: Request<
    [replica: number, isolationLevel: number, topics: ByTopic<{ currentLeaderEpoch: number; timestamp: bigint }>[]],
    { topics: ByTopic<Coded & { offset: bigint }>[] }
  >;

  export const findCoordinatorV3: Request<
    [keyType: number, keys: string[]],
    { coordinators: [Coded & { host: string; port: number }] }
  >;

  export const offsetFetchV6: Request<
    [groups: [{ groupId: string; topics: { name: string; partitionIndexes: number[] }[] }], requiresStable: boolean],
    Coded & { topics: ByTopic<Coded & { committedOffset: bigint; metadata: string | null }>[] }
  >;

  type Member = [group: string, generation: number, memberId: string, instanceId: null];

  export const offsetCommitV8: Request<
    [
      ...Member,
      topics: ByTopic<{ committedOffset: bigint; committedLeaderEpoch: number; committedMetadata: string }>[],
    ],
    { topics: ByTopic<Coded>[] }
  >;

  export const joinGroupV5: Request<
    [
      group: string,
      sessionTimeout: number,
      rebalanceTimeout: number,
      memberId: string,
      instanceId: null,
      protocolType: string,
      protocols: { name: string; metadata: Buffer }[],
    ],
    Coded & {
      generationId: number;
      leader: string;
      memberId: string;
      members: { memberId: string; metadata: Buffer }[];
    }
  >;

  export const syncGroupV3: Request<
    [...Member, protocolType: null, protocolName: null, assignments: { memberId: string; assignment: Buffer }[]],
    Coded & { assignment: Buffer }
  >;

  export const heartbeatV3: Request<Member, Coded>;
  export const leaveGroupV3: Request<[group: string, members: { memberId: string; groupInstanceId: null }[]], Coded>;

  export interface TopicPartitions {
    topic: string;
    partitions: number[];
  }

  export interface ConsumerProtocolSubscription {
    version: number;
    topics: string[];
    ownedPartitions: TopicPartitions[];
    generationId: number;
  }

  export function encodeConsumerProtocolSubscription(subscription: ConsumerProtocolSubscription): Buffer;
  export function decodeConsumerProtocolSubscription(encoded: Buffer): ConsumerProtocolSubscription;
  export function encodeConsumerProtocolAssignment(assignment: {
    version: number;
    assignedPartitions: TopicPartitions[];
  }): Buffer;
  export function decodeConsumerProtocolAssignment(encoded: Buffer): { assignedPartitions: TopicPartitions[] };
}
