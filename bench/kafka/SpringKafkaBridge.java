import io.vertx.core.*;
import io.vertx.core.buffer.Buffer;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.*;
import org.springframework.kafka.core.*;
import org.springframework.kafka.listener.*;
import org.springframework.kafka.requestreply.ReplyingKafkaTemplate;

/** ReplyingKafkaTemplate behind Vert.x, holding no thread for a caller. Arguments: the broker's address, port, reply topic. */
public final class SpringKafkaBridge {
  public static void main(String[] args) throws Exception {
    // Callers wait for each reply, so lingering would only slow them. A batch may hold all their records.
    var sending = Map.<String, Object>of("bootstrap.servers", args[0], "linger.ms", 0, "batch.size", 1 << 18);
    var producers = new DefaultKafkaProducerFactory<>(sending, new StringSerializer(), new ByteArraySerializer());
    var reading = Map.<String, Object>of("bootstrap.servers", args[0], "group.id", args[2], "auto.offset.reset", "earliest");
    var consumers = new DefaultKafkaConsumerFactory<>(reading, new StringDeserializer(), new ByteArrayDeserializer());
    var replies = new ContainerProperties(args[2]);
    // By default it waits for a commit after each poll, which replies to callers do not need.
    replies.setAckMode(ContainerProperties.AckMode.TIME);
    var template = new ReplyingKafkaTemplate<>(producers, new KafkaMessageListenerContainer<>(consumers, replies));
    template.start();
    template.waitForAssignment(Duration.ofSeconds(60));
    Vertx.vertx().createHttpServer().requestHandler(request -> request.body()
        .compose(body -> Future.fromCompletionStage(
            template.sendAndReceive(new ProducerRecord<>("ECHO", body.getBytes()), Duration.ofSeconds(30)), Vertx.currentContext()))
        .onSuccess(reply -> request.response().putHeader("Content-Type", "text/plain").end(Buffer.buffer(reply.value())))
        .onFailure(error -> request.response().setStatusCode(500).end()))
        .listen(Integer.parseInt(args[1]), "127.0.0.1");
  }
}
