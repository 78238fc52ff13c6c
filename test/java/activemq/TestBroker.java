import java.util.List;
import java.util.Map;
import org.apache.activemq.broker.*;
import org.apache.activemq.broker.region.policy.*;
import org.apache.activemq.command.*;

/**
 * ActiveMQ Classic on loopback. Arguments: data folder, stats port, whether it has a scheduler, and its connectors' URLs.
 * Queues named TINY.* fill at once, FULL.* find the store full, and FORBIDDEN.* refuse every message. PICKY.* refuse
 * one with the property "unwanted", and RANKED.* deliver by priority. PAGED.* show a browser 70 messages,
 * and SMALL.* have 48 MiB of memory. The user bridge needs a password.
 * With -Dstatistics=true it has the statistics plugin. -Dsetups names classes from setups/, which change the broker
 * before it starts. The policy for topics and the limits of the stores are those of ActiveMQ's own activemq.xml.
 */
public final class TestBroker {
  /** One way in which a deployed broker differs. It reads its settings from system properties. */
  public interface Setup {
    void apply(BrokerService broker) throws Exception;
  }

  public static void main(String[] args) throws Exception {
    BrokerService broker = new BrokerService();
    broker.setDataDirectory(args[0]);
    broker.setUseJmx(false);
    // A transaction then commits although one of its sends failed, so a client that relied on a rollback would be found out.
    broker.setRollbackOnlyOnAsyncException(false);
    broker.setUseShutdownHook(false);
    broker.getSystemUsage().getMemoryUsage().setPercentOfJvmHeap(70);
    broker.getSystemUsage().getStoreUsage().setLimit(100L << 30);
    broker.getSystemUsage().getTempUsage().setLimit(50L << 30);
    broker.setSchedulerSupport(Boolean.parseBoolean(args[2]));
    for (int index = 3; index < args.length; index++) broker.addConnector(args[index]);

    ConstantPendingMessageLimitStrategy pendingLimit = new ConstantPendingMessageLimitStrategy();
    pendingLimit.setLimit(1000);
    PolicyEntry topics = new PolicyEntry();
    topics.setTopic(">");
    topics.setPendingMessageLimitStrategy(pendingLimit);
    PolicyEntry tiny = new PolicyEntry();
    tiny.setQueue("TINY.>");
    tiny.setMemoryLimit(16 * 1024);
    tiny.setPendingQueuePolicy(new VMPendingQueueMessageStoragePolicy());
    PolicyEntry full = new PolicyEntry();
    full.setQueue("FULL.>");
    full.setStoreUsageHighWaterMark(0);
    PolicyEntry ranked = new PolicyEntry();
    ranked.setQueue("RANKED.>");
    ranked.setPrioritizedMessages(true);
    // It finds the store full and refuses the message, where FULL.* make the sender wait.
    PolicyEntry strict = new PolicyEntry();
    strict.setQueue("Consumer.STRICT.>");
    strict.setStoreUsageHighWaterMark(0);
    strict.setSendFailIfNoSpace(true);
    PolicyEntry paged = new PolicyEntry();
    paged.setQueue("PAGED.>");
    paged.setMaxBrowsePageSize(70);
    PolicyEntry small = new PolicyEntry();
    small.setQueue("SMALL.>");
    small.setMemoryLimit(48 << 20);
    small.setMaxPageSize(2);
    PolicyMap policies = new PolicyMap();
    policies.setPolicyEntries(List.of(topics, tiny, full, ranked, strict, paged, small));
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
        if (message.getDestination().getPhysicalName().startsWith("PICKY.") && message.getProperty("unwanted") != null) {
          throw new SecurityException("User is not authorized to write this message");
        }
        super.send(exchange, message);
      }
    };
    BrokerPlugin statistics = Boolean.getBoolean("statistics") ? new org.apache.activemq.plugin.StatisticsBrokerPlugin() : next -> next;
    broker.setPlugins(new BrokerPlugin[] {permissions, statistics});
    for (String name : System.getProperty("setups", "").split(",")) {
      if (!name.isEmpty()) ((Setup) Class.forName(name).getConstructor().newInstance()).apply(broker);
    }
    broker.start();
    broker.waitUntilStarted();

    Stats.serveUntilOrphaned(Integer.parseInt(args[1]), name -> {
      var regions = (org.apache.activemq.broker.region.RegionBroker) broker.getRegionBroker();
      var queue = regions.getDestinationMap().get(new ActiveMQQueue(name));
      return Map.of(
          "messages", queue == null ? 0 : queue.getDestinationStatistics().getMessages().getCount(),
          "bytes", queue == null ? 0 : queue.getDestinationStatistics().getMessageSize().getTotalSize(),
          "consumers", queue == null ? 0 : queue.getConsumers().size(),
          "isTemporaryStoreFull", broker.getSystemUsage().getTempUsage().isFull(),
          "bridges", broker.getNetworkConnectors().stream().flatMap(connector -> connector.activeBridges().stream()).filter(bridge -> bridge.getRemoteBrokerName() != null).count(),
          "temporaryQueues", regions.getTempQueueRegion().getDestinationMap().keySet().stream().map(ActiveMQDestination::getPhysicalName).toList());
    });
  }
}
