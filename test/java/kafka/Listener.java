import java.time.Duration;
import java.util.*;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import tools.jackson.databind.JsonNode;

/** Reads a topic from its start: as a member of `group` if the command names one, and else all its partitions. */
final class Listener implements AutoCloseable {
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Thread thread;

  Listener(JsonNode command, Consumer<ConsumerRecord<byte[], byte[]>> onRecord, Consumer<Exception> onError) {
    String topic = command.get("topic").asString();
    var settings = KafkaPeer.settingsOf(command);
    settings.putIfAbsent("auto.offset.reset", "earliest");
    // A fetch that waits for records would otherwise hold up the end of each test for half a second.
    settings.putIfAbsent("fetch.max.wait.ms", "50");
    if (command.has("group")) settings.put("group.id", command.get("group").asString());
    consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    if (command.has("group")) consumer.subscribe(List.of(topic));
    else consumer.assign(consumer.partitionsFor(topic).stream().map(each -> new TopicPartition(topic, each.partition())).toList());
    thread = new Thread(() -> {
      try (consumer) {
        while (true) consumer.poll(Duration.ofSeconds(1)).forEach(onRecord);
      } catch (WakeupException closed) {
        return;
      } catch (Exception error) {
        onError.accept(error);
      }
    });
    thread.start();
  }

  @Override
  public void close() throws InterruptedException {
    consumer.wakeup();
    thread.join();
  }
}
