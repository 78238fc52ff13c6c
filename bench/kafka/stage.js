// The stage and the contestants of the cases on Kafka. All write with acks=all and an idempotent producer, and all
// commit an offset only behind finished work.
import { join } from 'node:path';
import { compile, mavenClasspath } from '../../test/support/java.js';
import { kafkaUrl, startKafka } from '../../test/support/kafka.js';
import { nodeForKafka } from '../../test/support/newer-node.js';
import { connectPeer } from '../../test/support/peers.js';
import { freePorts, root } from '../../test/support/processes.js';
import { startReplyway } from '../contestants.js';
import { javaOn, runnerOf, sourcesIn } from '../stage.js';

/** Camel runs one record of a partition at a time, so a topic that it consumes has this many. */
const PARTITIONS = 8;

/** A run writes gigabytes, of which only the last few megabytes are unread. */
const SHORT_RETENTION = {
  'log.segment.bytes': 2 ** 26,
  'log.retention.bytes': 2 ** 26,
  'log.retention.check.interval.ms': 10_000,
  'log.segment.delete.delay.ms': 1000,
};

/** `topic` is the contestant's own: the one that it consumes, or in scenario 2 the one for its replies. */
async function replyway(stage, scenario, port, topic) {
  const toSink = { queue: 'SINK', oneWay: true };
  const proxy = {
    2: { from: { http: '/ECHO' }, to: { queue: 'ECHO', reply: { queue: topic } } },
    4: { from: { http: '/SINK' }, to: toSink },
    5: { from: { queue: topic }, to: { http: stage.sink } },
    7: { from: { queue: topic }, to: toSink },
  }[scenario];
  return startReplyway(await nodeForKafka(), kafkaUrl(stage.address.kafkaPorts), port, { proxy });
}

const CONTESTANTS = {
  'Replyway, Kafka': replyway,
  'Camel Kafka, tuned': (stage, scenario, port, topic) =>
    stage.java('CamelKafkaBridge', [port, scenario, topic, stage.sink, PARTITIONS]),
  'Spring ReplyingKafkaTemplate': (stage, _scenario, port, topic) => stage.java('SpringKafkaBridge', [port, topic]),
};

/** One node of Kafka, an echo service on the topic ECHO, and the load. */
export async function setKafkaStage() {
  const folder = join(root, 'bench/kafka');
  const shared = ['CamelHttp', 'HttpCallers', 'Loads', 'Request', 'Tally'].map((name) =>
    join(root, `bench/java/${name}.java`),
  );
  const classpath = await compile([...sourcesIn(folder), ...shared], await mavenClasspath(join(folder, 'pom.xml')));
  const kafka = await startKafka({ jvm: [], properties: SHORT_RETENTION });
  const admin = await connectPeer(kafka.address);
  for (const topic of ['ECHO', 'SINK']) await admin.declare(topic);
  const [sinkPort] = await freePorts(1);
  const java = javaOn(classpath, `127.0.0.1:${kafka.address.kafka}`);
  const load = java('KafkaLoad', [sinkPort]);
  await load.printed(/READY/);
  const withTopic = (start) => async (stage, scenario, port, topic) => {
    await admin.declare(topic, { partitions: scenario === 2 ? 1 : PARTITIONS });
    return start(stage, scenario, port, topic);
  };
  return {
    java,
    contestants: Object.fromEntries(Object.entries(CONTESTANTS).map(([name, start]) => [name, withTopic(start)])),
    pids: [kafka.pid(), load.child.pid],
    address: kafka.address,
    sink: `http://127.0.0.1:${sinkPort}/sink`,
    run: runnerOf(load),
    stop: () => Promise.all([load.stop(), admin.close().then(kafka.stop)]),
  };
}
