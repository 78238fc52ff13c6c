package shop;

import org.apache.activemq.broker.BrokerService;

/** An ActiveMQ broker to try things on. It has no login, and keeps its messages in memory. */
public class Broker {
  static final String URL = System.getenv().getOrDefault("BROKER_URL", "tcp://127.0.0.1:61616");

  public static void main(String[] args) throws Exception {
    var broker = new BrokerService();
    broker.setPersistent(false);
    broker.setUseJmx(false);
    broker.setUseShutdownHook(false);
    broker.addConnector(URL);
    broker.start();
    System.out.println("ActiveMQ is ready at " + URL);
    broker.waitUntilStopped();
  }
}
