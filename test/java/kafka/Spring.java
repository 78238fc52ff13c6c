import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.kafka.annotation.*;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.*;
import org.springframework.kafka.listener.*;
import org.springframework.kafka.requestreply.*;
import org.springframework.kafka.support.TopicPartitionOffset;
import org.springframework.kafka.support.serializer.*;
import org.springframework.messaging.handler.annotation.*;
import tools.jackson.databind.JsonNode;

/** Spring for Kafka as a service and as a caller, on its default settings. With `json` it uses its Jackson serializer. */
final class Spring {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  public record Order(String item, int count) {}

  public record Quote(String item, int total) {}

  /** A new group starts at the end of its topic, so a test must not send before the service has its place there. */
  static class Service implements ConsumerSeekAware {
    final CountDownLatch assigned = new CountDownLatch(1);

    @Override
    public void onPartitionsAssigned(Map<TopicPartition, Long> places, ConsumerSeekCallback callback) {
      assigned.countDown();
    }
  }

  @EnableKafka
  static class Greetings extends Service {
    @KafkaListener(topics = "${topic}", groupId = "${topic}")
    @SendTo
    public String greet(String name, @Header(name = "X-Greeting", defaultValue = "Hello") String greeting) {
      return greeting + " " + name;
    }
  }

  @EnableKafka
  static class Quotes extends Service {
    @KafkaListener(topics = "${topic}", groupId = "${topic}")
    @SendTo
    public Quote quote(Order order) {
      return new Quote(order.item(), order.count() * 3);
    }
  }

  static AutoCloseable serve(JsonNode command) throws Exception {
    var producers = producers(command);
    var containers = new ConcurrentKafkaListenerContainerFactory<String, Object>();
    containers.setConsumerFactory(consumers(command));
    containers.setReplyTemplate(new KafkaTemplate<>(producers));
    var context = new AnnotationConfigApplicationContext();
    var options = new MapPropertySource("options", Map.of("topic", command.get("topic").asString()));
    context.getEnvironment().getPropertySources().addFirst(options);
    context.getBeanFactory().registerSingleton("kafkaListenerContainerFactory", containers);
    context.register(command.has("json") ? Quotes.class : Greetings.class);
    context.refresh();
    if (!context.getBean(Service.class).assigned.await(PATIENCE.toSeconds(), TimeUnit.SECONDS)) throw new TimeoutException();
    return () -> {
      context.close();
      producers.destroy();
    };
  }

  /** Sends all `values` at once, and gives each one's reply. With `replyPartition`, it reads that partition alone. */
  static List<Object> call(JsonNode command) throws Exception {
    var producers = producers(command);
    var template = new ReplyingKafkaTemplate<>(producers, new KafkaMessageListenerContainer<>(consumers(command), replyPlace(command)));
    template.start();
    try {
      if (!command.has("replyPartition") && !template.waitForAssignment(PATIENCE)) throw new TimeoutException();
      var calls = new ArrayList<RequestReplyFuture<String, Object, Object>>();
      for (JsonNode value : command.get("values")) {
        Object request = command.has("json") ? KafkaPeer.JSON.treeToValue(value, Order.class) : value.asString();
        calls.add(template.sendAndReceive(new ProducerRecord<>(command.get("topic").asString(), request), PATIENCE));
      }
      var replies = new ArrayList<Object>();
      for (var call : calls) replies.add(call.get().value());
      return replies;
    } finally {
      template.stop();
      producers.destroy();
    }
  }

  private static ContainerProperties replyPlace(JsonNode command) {
    String topic = command.get("replyTopic").asString();
    if (command.has("replyPartition")) return new ContainerProperties(new TopicPartitionOffset(topic, command.get("replyPartition").asInt(), 0L));
    var properties = new ContainerProperties(topic);
    properties.setGroupId(topic);
    return properties;
  }

  private static DefaultKafkaProducerFactory<String, Object> producers(JsonNode command) {
    var settings = KafkaPeer.settingsOf(command);
    settings.put("key.serializer", StringSerializer.class);
    settings.put("value.serializer", command.has("json") ? JacksonJsonSerializer.class : StringSerializer.class);
    return new DefaultKafkaProducerFactory<>(settings);
  }

  private static DefaultKafkaConsumerFactory<String, Object> consumers(JsonNode command) {
    var settings = KafkaPeer.settingsOf(command);
    settings.put("key.deserializer", StringDeserializer.class);
    settings.put("value.deserializer", command.has("json") ? JacksonJsonDeserializer.class : StringDeserializer.class);
    if (command.has("json")) settings.put(JacksonJsonDeserializer.TRUSTED_PACKAGES, "*");
    return new DefaultKafkaConsumerFactory<>(settings);
  }
}
