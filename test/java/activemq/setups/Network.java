import org.apache.activemq.broker.BrokerService;

/**
 * Makes the broker one of a network. -DbrokerName names it, and -DotherBroker is the address to which it forwards. The
 * network connector has its default settings, but for any in -DnetworkSettings, such as conduitSubscriptions=false.
 */
public final class Network implements TestBroker.Setup {
  @Override
  public void apply(BrokerService broker) throws Exception {
    broker.setBrokerName(System.getProperty("brokerName"));
    // The other broker is tried often, so that the network forms soon after either starts.
    var connector = broker.addNetworkConnector(
        "static:(" + System.getProperty("otherBroker") + ")?useExponentialBackOff=false&initialReconnectDelay=250");
    var settings = org.apache.activemq.util.URISupport.parseQuery(System.getProperty("networkSettings", ""));
    var unknown = new java.util.HashMap<String, Object>(settings);
    org.apache.activemq.util.IntrospectionSupport.setProperties(connector, unknown);
    if (!unknown.isEmpty()) throw new IllegalArgumentException("No such network settings: " + unknown);
  }
}
