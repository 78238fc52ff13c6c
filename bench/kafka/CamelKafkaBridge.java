import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.kafka.*;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.kafka.common.serialization.*;

/** One one-way scenario in Camel. Arguments: the broker's address, port, scenario, topic to consume, backend URL, partitions. */
public final class CamelKafkaBridge {
  public static void main(String[] args) throws Exception {
    var context = new DefaultCamelContext();
    context.setStreamCaching(false);
    var kafka = new KafkaComponent();
    KafkaConfiguration settings = kafka.getConfiguration();
    settings.setBrokers(args[0]);
    settings.setValueSerializer(ByteArraySerializer.class.getName());
    settings.setValueDeserializer(ByteArrayDeserializer.class.getName());
    // Callers wait for each acknowledgement, so lingering would only slow them. A batch may hold all their records.
    settings.setLingerMs(0);
    settings.setProducerBatchSize(1 << 18);
    settings.setRecordMetadata(false);
    settings.setGroupId(args[3]);
    settings.setAutoOffsetReset("earliest");
    // Otherwise Camel commits past a record that failed. It commits in the background, which costs it least.
    settings.setBreakOnFirstError(true);
    context.addComponent("kafka", kafka);
    if (args[2].equals("4")) CamelHttp.listen(context, Integer.parseInt(args[1]), 64);
    context.addRoutes(new RouteBuilder() {
      @Override
      public void configure() {
        switch (args[2]) {
          // A synchronous send answers on the thread that waits anyway, and so saves a hand-over.
          case "4" -> from("platform-http:/SINK").removeHeaders("*", "Content-Type").to("kafka:SINK?synchronous=true")
              .removeHeaders("*").setHeader("CamelHttpResponseCode", constant(202)).setBody(constant(""));
          // A consumer for each partition is the most that keeps a key's records in order.
          case "5" -> from("kafka:" + args[3] + "?consumersCount=" + args[5]).removeHeaders("*").to(args[4] + "?connectionsPerRoute=64");
          // By default it would wait for each record's acknowledgement. A batch is sent whole, and keeps its keys.
          default -> from("kafka:" + args[3] + "?consumersCount=2&batching=true&maxPollRecords=500&pollTimeoutMs=5").to("kafka:SINK?synchronous=true");
        }
      }
    });
    context.start();
    System.out.println("READY");
    Thread.currentThread().join();
  }
}
