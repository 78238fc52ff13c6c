import org.apache.activemq.broker.BrokerService;

/** A broker with advisorySupport="false". */
public final class NoAdvisories implements TestBroker.Setup {
  @Override
  public void apply(BrokerService broker) {
    broker.setAdvisorySupport(false);
  }
}
