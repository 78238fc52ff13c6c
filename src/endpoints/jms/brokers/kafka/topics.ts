// Creates a topic that is missing, and reads a topic's settings.
import { createTopicsV5, describeConfigsV2 } from '@platformatic/kafka';
import { Fault, reasonOf } from '../../../../proxy/fault.js';
import { REQUEST_TIMEOUT, type Cluster, type Leaders } from './cluster.js';
import { assertAccepted, isMissingTopic, isRefusal, isTransient } from './refusals.js';

/** What is left out is as the cluster has it by default. */
export interface TopicSettings {
  readonly partitions?: number;
  readonly configs?: Readonly<Record<string, string>>;
}

const CLUSTER_DEFAULT = -1;
const TOPIC_RESOURCE = 2;

/** Like `cluster.leadersOf`, but a missing topic is created. */
export async function ensureTopic(cluster: Cluster, topic: string, settings: TopicSettings = {}): Promise<Leaders> {
  try {
    return await cluster.leadersOf(topic);
  } catch (error) {
    if (!isMissingTopic(error)) throw error;
  }
  await cluster.persist(`topic ${topic}`, () => create(cluster, topic, settings));
  // The nodes learn of a new topic a moment after it is confirmed.
  return cluster.persist(`topic ${topic}`, () =>
    cluster.leadersOf(topic).catch((error: unknown) => {
      throw isMissingTopic(error) ? new Error('the new topic is not known yet') : error;
    }),
  );
}

async function create(cluster: Cluster, name: string, { partitions, configs = {} }: TopicSettings): Promise<void> {
  const topic = {
    name,
    numPartitions: partitions ?? CLUSTER_DEFAULT,
    replicationFactor: CLUSTER_DEFAULT,
    assignments: [],
    configs: Object.entries(configs).map(([setting, value]) => ({ name: setting, value })),
  };
  try {
    const { topics } = await cluster.links.ask(
      cluster.controller,
      createTopicsV5.api,
      [topic],
      REQUEST_TIMEOUT / 2,
      false,
    );
    topics.forEach(assertAccepted);
  } catch (error) {
    if (isRefusal(error, 'TOPIC_ALREADY_EXISTS')) return;
    if (isTransient(error)) throw error;
    throw new Fault(
      'unroutable',
      'not-sent',
      `Kafka has no topic ${name}, and would not create it: ${reasonOf(error)}`,
    );
  }
}

/** The values of some of a topic's settings. It is empty if the topic is missing, or this login may not know them. */
export function settingsOf(cluster: Cluster, topic: string, names: string[]): Promise<Map<string, string | null>> {
  const resource = { resourceType: TOPIC_RESOURCE, resourceName: topic, configurationKeys: names };
  return cluster.persist(`topic ${topic}`, async () => {
    const [result] = (await cluster.ask(describeConfigsV2.api, [resource])).results;
    try {
      assertAccepted(result);
    } catch (error) {
      if (!isRefusal(error, 'UNKNOWN_TOPIC_OR_PARTITION', 'TOPIC_AUTHORIZATION_FAILED')) throw error;
    }
    return new Map(result.configs.map(({ name, value }) => [name, value]));
  });
}
