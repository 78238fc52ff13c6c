import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.*;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/** Makes every load on Kafka, and echoes on the topic ECHO. Arguments: the broker's address, and the one-way backend's port. */
public final class KafkaLoad {
  public static void main(String[] args) throws Exception {
    var settings = Map.<String, Object>of("bootstrap.servers", args[0], "linger.ms", 0, "batch.size", 1 << 18);
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new ByteArraySerializer());
    read(args[0], "SINK", record -> Loads.arrived(new String(record.value(), UTF_8)));
    read(args[0], "ECHO", request -> {
      String topic = new String(request.headers().lastHeader("kafka_replyTopic").value(), UTF_8);
      var reply = new ProducerRecord<String, byte[]>(topic, request.value());
      reply.headers().add(request.headers().lastHeader("kafka_correlationId"));
      producer.send(reply);
    });
    // Each record has a key of its own, which spreads the work evenly over the partitions.
    Loads.serve(Integer.parseInt(args[1]), (kind, topic, backlog, bytes, seconds) -> Loads.keepBacklog(backlog, bytes, seconds, texts -> {
      for (String text : texts) producer.send(new ProducerRecord<>(topic, Tally.idOf(text), text.getBytes(UTF_8)));
    }));
  }

  private static void read(String broker, String topic, Consumer<ConsumerRecord<byte[], byte[]>> onRecord) {
    var settings = Map.<String, Object>of("bootstrap.servers", broker, "auto.offset.reset", "earliest");
    var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumer.assign(List.of(new TopicPartition(topic, 0)));
    new Thread(() -> {
      while (true) consumer.poll(Duration.ofSeconds(1)).forEach(onRecord);
    }).start();
  }
}
