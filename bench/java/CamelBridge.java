import io.vertx.core.*;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.jms.pool.PooledConnectionFactory;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.jms.*;
import org.apache.camel.component.platform.http.vertx.*;
import org.apache.camel.impl.DefaultCamelContext;

/** One scenario in Camel. Arguments: broker URL, port, scenario, queue to consume, backend URL, and its HTTP worker threads, or 0 for no tuning. */
public final class CamelBridge {
  public static void main(String[] args) throws Exception {
    int workers = Integer.parseInt(args[5]);
    boolean isTuned = workers > 0;
    var context = new DefaultCamelContext();
    var jms = new JmsConfiguration(new ActiveMQConnectionFactory(args[0]));
    // The same messages as every other contestant's.
    jms.setDeliveryPersistent(false);
    jms.setReplyToDeliveryPersistent(false);
    jms.setJmsMessageType(JmsMessageType.Text);
    jms.setRequestTimeout(30_000);
    if (isTuned) {
      var pool = new PooledConnectionFactory();
      pool.setConnectionFactory(Jms.factory(args[0]));
      jms.setConnectionFactory(pool);
      // The best of the counts that were tried on two cores.
      jms.setConcurrentConsumers(args[2].equals("1") ? 8 : 2);
      jms.setReplyToConcurrentConsumers(2);
      jms.setAsyncConsumer(true);
      jms.setCacheLevelName("CACHE_CONSUMER");
      context.setStreamCaching(false);
    }
    context.addComponent("jms", new JmsComponent(jms));
    if (args[2].equals("2")) {
      // platform-http-vertx holds a worker thread for each caller that waits.
      if (isTuned) context.getRegistry().bind("vertx", Vertx.vertx(new VertxOptions().setWorkerPoolSize(workers)));
      var http = new VertxPlatformHttpServerConfiguration();
      http.setBindHost("127.0.0.1");
      http.setBindPort(Integer.parseInt(args[1]));
      context.addService(new VertxPlatformHttpServer(http));
    }
    context.addRoutes(new RouteBuilder() {
      @Override
      public void configure() {
        switch (args[2]) {
          case "1" -> from("jms:" + args[3]).to(args[4] + (isTuned ? "?connectionsPerRoute=64" : ""));
          case "2" -> {
            from("platform-http:/ECHO").to("jms:ECHO?exchangePattern=InOut");
            from("platform-http:/SLOW").to("jms:SLOW?exchangePattern=InOut");
          }
          default -> from("jms:" + args[3]).to("jms:ECHO?exchangePattern=InOut");
        }
      }
    });
    context.start();
    Thread.currentThread().join();
  }
}
