import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import tools.jackson.databind.JsonNode;

/** The producers of one test: one for each set of settings. */
final class Producers implements AutoCloseable {
  private final Map<Map<String, Object>, Producer<byte[], byte[]>> producers = new ConcurrentHashMap<>();
  private volatile Producer<byte[], byte[]> inTransaction;

  /** Sends the `records`, and gives the partition and offset of each. `transaction` is "commit", "abort" or "open". */
  List<Object> send(JsonNode command) throws Exception {
    var settings = KafkaPeer.settingsOf(command);
    boolean isTransaction = command.has("transaction");
    if (isTransaction) settings.put("transactional.id", UUID.randomUUID().toString());
    var producer = producerWith(settings);
    if (isTransaction) {
      producer.initTransactions();
      producer.beginTransaction();
    }
    var sends = new ArrayList<Future<RecordMetadata>>();
    String topic = command.get("topic").asString();
    for (JsonNode record : command.get("records")) sends.add(producer.send(Records.build(topic, record)));
    var places = new ArrayList<Object>();
    for (var send : sends) places.add(Map.of("partition", send.get().partition(), "offset", send.get().offset()));
    switch (command.path("transaction").asString("")) {
      case "commit" -> producer.commitTransaction();
      case "abort" -> producer.abortTransaction();
      case "open" -> inTransaction = producer;
    }
    return places;
  }

  /** Commits the transaction that was left open. */
  boolean commit() {
    inTransaction.commitTransaction();
    return true;
  }

  /** Sends a request's key and value back, with its correlation id, by Spring's names for the headers. */
  void echo(ConsumerRecord<byte[], byte[]> request, JsonNode command) {
    Header replyTopic = request.headers().lastHeader("kafka_replyTopic");
    if (replyTopic == null) return;
    var reply = new ProducerRecord<>(new String(replyTopic.value(), StandardCharsets.UTF_8), request.key(), request.value());
    request.headers().headers("kafka_correlationId").forEach(reply.headers()::add);
    producerWith(KafkaPeer.settingsOf(command)).send(reply);
  }

  private Producer<byte[], byte[]> producerWith(Map<String, Object> settings) {
    return producers.computeIfAbsent(settings, own -> new KafkaProducer<>(own, new ByteArraySerializer(), new ByteArraySerializer()));
  }

  @Override
  public void close() {
    producers.values().forEach(producer -> producer.close(Duration.ZERO));
  }
}
