import java.util.Arrays;
import org.apache.activemq.broker.*;
import org.apache.activemq.command.*;

/**
 * Lets a test choose when clients are asked to move. Text sent to the queue MOVE is given to them as the list of brokers,
 * with the request to rebalance. Any message to the queue REBALANCE turns rebalanceClusterClients on.
 */
public final class Rebalancer implements TestBroker.Setup {
  @Override
  public void apply(BrokerService broker) {
    BrokerPlugin[] plugins = Arrays.copyOf(broker.getPlugins(), broker.getPlugins().length + 1);
    plugins[plugins.length - 1] = next -> new BrokerFilter(next) {
      @Override
      public void send(ProducerBrokerExchange exchange, Message message) throws Exception {
        TransportConnector connector = broker.getTransportConnectors().get(0);
        switch (message.getDestination().getPhysicalName()) {
          case "REBALANCE" -> connector.setRebalanceClusterClients(true);
          case "MOVE" -> {
            ConnectionControl control = new ConnectionControl();
            control.setConnectedBrokers(((ActiveMQTextMessage) message).getText());
            control.setRebalanceConnection(true);
            for (Connection connection : connector.getConnections()) connection.updateClient(control);
          }
          default -> super.send(exchange, message);
        }
      }
    };
    broker.setPlugins(plugins);
  }
}
