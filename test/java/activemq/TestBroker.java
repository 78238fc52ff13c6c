import java.util.List;
import java.util.Map;
import org.apache.activemq.broker.*;
import org.apache.activemq.broker.region.policy.*;
import org.apache.activemq.command.*;

/**
 * ActiveMQ Classic on loopback. Arguments: data folder, then the stats, OpenWire, STOMP and AMQP ports (0 for none), and
 * an AMQP port that has ActiveMQ's default, native transformer.
 * Queues named TINY.* fill at once, FORBIDDEN.* refuse every message, and the user bridge needs a password.
 */
public final class TestBroker {
  public static void main(String[] args) throws Exception {
    BrokerService broker = new BrokerService();
    broker.setDataDirectory(args[0]);
    broker.setUseJmx(false);
    broker.setUseShutdownHook(false);
    broker.getSystemUsage().getMemoryUsage().setLimit(Runtime.getRuntime().maxMemory() / 2);
    broker.addConnector("tcp://127.0.0.1:" + args[2]);
    broker.addConnector("stomp://127.0.0.1:" + args[3]);
    if (!args[4].equals("0")) {
      broker.addConnector("amqp://127.0.0.1:" + args[4] + "?transport.transformer=jms");
      broker.addConnector("amqp://127.0.0.1:" + args[5]);
    }

    PolicyEntry tiny = new PolicyEntry();
    tiny.setQueue("TINY.>");
    tiny.setMemoryLimit(16 * 1024);
    tiny.setPendingQueuePolicy(new VMPendingQueueMessageStoragePolicy());
    PolicyMap policies = new PolicyMap();
    policies.setPolicyEntries(List.of(tiny));
    broker.setDestinationPolicy(policies);

    BrokerPlugin permissions = next -> new BrokerFilter(next) {
      @Override
      public void addConnection(ConnectionContext context, ConnectionInfo info) throws Exception {
        if ("bridge".equals(info.getUserName()) && !"s3:cr\\et".equals(info.getPassword())) {
          throw new SecurityException("User name [bridge] or password is invalid.");
        }
        super.addConnection(context, info);
      }

      @Override
      public void send(ProducerBrokerExchange exchange, Message message) throws Exception {
        if (message.getDestination().getPhysicalName().startsWith("FORBIDDEN.")) {
          throw new SecurityException("User is not authorized to write to: " + message.getDestination());
        }
        super.send(exchange, message);
      }
    };
    broker.setPlugins(new BrokerPlugin[] {permissions});
    broker.start();
    broker.waitUntilStarted();

    Stats.serveUntilOrphaned(Integer.parseInt(args[1]), name -> {
      var regions = (org.apache.activemq.broker.region.RegionBroker) broker.getRegionBroker();
      var queue = regions.getDestinationMap().get(new ActiveMQQueue(name));
      return Map.of(
          "messages", queue == null ? 0 : queue.getDestinationStatistics().getMessages().getCount(),
          "consumers", queue == null ? 0 : queue.getConsumers().size(),
          "temporaryQueues", regions.getTempQueueRegion().getDestinationMap().keySet().stream().map(ActiveMQDestination::getPhysicalName).toList());
    });
  }
}
