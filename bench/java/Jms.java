import jakarta.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** What the benchmark's Java programs share. */
final class Jms {
  /** With no advisories to follow, a client does less work for each temporary queue. */
  static ActiveMQConnectionFactory factory(String url) {
    var factory = new ActiveMQConnectionFactory(url);
    factory.setWatchTopicAdvisories(false);
    return factory;
  }

  static Connection connect(String url) throws JMSException {
    Connection connection = factory(url).createConnection();
    connection.start();
    return connection;
  }

  static Session session(Connection connection) throws JMSException {
    return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
  }

  static MessageProducer producer(Session session) throws JMSException {
    MessageProducer producer = session.createProducer(null);
    producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
    return producer;
  }

  interface Work {
    void run() throws Exception;
  }

  static void unchecked(Work work) {
    try {
      work.run();
    } catch (Exception error) {
      throw new RuntimeException(error);
    }
  }
}
