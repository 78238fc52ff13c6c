import org.apache.activemq.broker.*;
import org.apache.activemq.broker.region.Subscription;
import org.apache.activemq.command.ConsumerInfo;

/** Lets nobody read the queues whose names start with -DclosedPrefix, as an authorization plugin would. */
public final class ClosedQueues implements TestBroker.Setup {
  @Override
  public void apply(BrokerService broker) {
    String prefix = System.getProperty("closedPrefix");
    BrokerPlugin closing = next -> new BrokerFilter(next) {
      @Override
      public Subscription addConsumer(ConnectionContext context, ConsumerInfo info) throws Exception {
        if (info.getDestination().getPhysicalName().startsWith(prefix)) {
          throw new SecurityException("User is not authorized to read from: " + info.getDestination());
        }
        return super.addConsumer(context, info);
      }
    };
    var plugins = new java.util.ArrayList<>(java.util.List.of(broker.getPlugins()));
    plugins.add(closing);
    broker.setPlugins(plugins.toArray(BrokerPlugin[]::new));
  }
}
