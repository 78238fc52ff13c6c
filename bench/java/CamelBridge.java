import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.jms.pool.PooledConnectionFactory;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.jms.*;
import org.apache.camel.impl.DefaultCamelContext;

/** One scenario in Camel. Arguments: broker URL, port, scenario, queue to consume, backend URL, and its HTTP worker threads, or 0 for no tuning. */
public final class CamelBridge {
  public static void main(String[] args) throws Exception {
    int workers = Integer.parseInt(args[5]);
    boolean isTuned = workers > 0;
    var context = new DefaultCamelContext();
    var jms = new JmsConfiguration(new ActiveMQConnectionFactory(args[0]));
    // The same messages as every other contestant's.
    jms.setDeliveryPersistent(args[2].equals("4"));
    jms.setReplyToDeliveryPersistent(false);
    jms.setJmsMessageType(JmsMessageType.Text);
    jms.setRequestTimeout(30_000);
    // Camel acknowledges before the route runs unless it is told otherwise. Replyway always acknowledges last.
    if (args[2].equals("5")) jms.setAcknowledgementModeName("CLIENT_ACKNOWLEDGE");
    if (isTuned) {
      var pool = new PooledConnectionFactory();
      pool.setConnectionFactory(Jms.factory(args[0]));
      // The broker takes one connection's persistent messages one after the other.
      if (args[2].equals("4")) pool.setMaxConnections(8);
      jms.setConnectionFactory(pool);
      // The best of the counts that were tried on two cores.
      jms.setConcurrentConsumers(switch (args[2]) { case "1" -> 8; case "5" -> 3; default -> 2; });
      jms.setReplyToConcurrentConsumers(2);
      jms.setAsyncConsumer(!args[2].equals("5"));
      jms.setCacheLevelName("CACHE_CONSUMER");
      context.setStreamCaching(false);
    }
    context.addComponent("jms", new JmsComponent(jms));
    if (args[2].matches("[246]")) CamelHttp.listen(context, Integer.parseInt(args[1]), workers);
    context.addRoutes(new RouteBuilder() {
      @Override
      public void configure() throws Exception {
        switch (args[2]) {
          case "1", "5" -> {
            var route = from("jms:" + args[3]);
            if (isTuned) route.removeHeaders("JMS*");
            route.to(args[4] + (isTuned ? "?connectionsPerRoute=64" : ""));
          }
          case "2" -> {
            for (String queue : new String[] {"ECHO", "SLOW"}) {
              var route = from("platform-http:/" + queue).to("jms:" + queue + "?exchangePattern=InOut");
              // Otherwise each response has some fifty JMS headers.
              if (isTuned) route.removeHeaders("JMS*");
            }
          }
          case "6" -> CamelMediation.addRoutes(this, args[4]);
          case "4" -> from("platform-http:/SINK").to("jms:SINK?exchangePattern=InOnly")
              .removeHeaders("*").setHeader("CamelHttpResponseCode", constant(202)).setBody(constant(""));
          default -> from("jms:" + args[3]).to("jms:ECHO?exchangePattern=InOut");
        }
      }
    });
    context.start();
    System.out.println("READY");
    Thread.currentThread().join();
  }
}
