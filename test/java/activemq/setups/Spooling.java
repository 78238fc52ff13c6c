import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.region.policy.PolicyEntry;

/** The queue JUNK has little memory, so its messages fill the temporary store and leave the other queues their memory. */
public final class Spooling implements TestBroker.Setup {
  @Override
  public void apply(BrokerService broker) {
    PolicyEntry junk = new PolicyEntry();
    junk.setQueue("JUNK");
    junk.setMemoryLimit(8 << 20);
    broker.getDestinationPolicy().put(junk.getDestination(), junk);
  }
}
