import org.apache.activemq.broker.BrokerService;

/** Sets on each connector the flags that -DconnectorFlags lists, such as auditNetworkProducers,updateClusterClients. */
public final class ConnectorFlags implements TestBroker.Setup {
  @Override
  public void apply(BrokerService broker) throws Exception {
    for (var connector : broker.getTransportConnectors()) {
      for (String flag : System.getProperty("connectorFlags").split(",")) {
        if (!org.apache.activemq.util.IntrospectionSupport.setProperty(connector, flag, "true")) {
          throw new IllegalArgumentException("No such connector flag: " + flag);
        }
      }
    }
  }
}
