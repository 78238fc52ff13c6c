import java.io.File;
import java.util.Map;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.postoffice.QueueBinding;
import org.apache.activemq.artemis.core.server.*;
import org.apache.activemq.artemis.core.settings.impl.*;

/**
 * Artemis on loopback. Arguments: data folder, then the stats, core and OpenWire, STOMP and AMQP ports.
 * Queues named TINY.* fill at once.
 */
public final class TestBroker {
  public static void main(String[] args) throws Exception {
    ConfigurationImpl config = new ConfigurationImpl();
    config.setBrokerInstance(new File(args[0]));
    config.setSecurityEnabled(false).setJMXManagementEnabled(false).setJournalType(JournalType.NIO).setMaxDiskUsage(-1);
    config.addAcceptorConfiguration("core", "tcp://127.0.0.1:" + args[2] + "?protocols=CORE,OPENWIRE");
    config.addAcceptorConfiguration("stomp", "tcp://127.0.0.1:" + args[3] + "?protocols=STOMP");
    config.addAcceptorConfiguration("amqp", "tcp://127.0.0.1:" + args[4] + "?protocols=AMQP");
    // As in the broker.xml that Artemis writes for a new instance.
    config.addAddressSetting("#", new AddressSettings().setAutoDeleteQueues(false).setAutoDeleteAddresses(false));
    config.addAddressSetting("TINY.#", new AddressSettings().setMaxSizeBytes(16 * 1024).setAddressFullMessagePolicy(AddressFullMessagePolicy.BLOCK));
    ActiveMQServer server = ActiveMQServers.newActiveMQServer(config);
    server.start();

    Stats.serveUntilOrphaned(Integer.parseInt(args[1]), name -> {
      Queue queue = server.locateQueue(name);
      var temporary = server.getPostOffice().getAllBindings()
          .filter(binding -> binding instanceof QueueBinding bound && bound.getQueue().isTemporary())
          .map(binding -> binding.getAddress().toString());
      return Map.of(
          "messages", queue == null ? 0 : queue.getMessageCount(),
          "consumers", queue == null ? 0 : queue.getConsumerCount(),
          "temporaryQueues", temporary.toList());
    });
  }
}
