import jakarta.jms.*;
import java.util.*;

/** Makes every load on ActiveMQ. Arguments: the broker's URL, and the port of the one-way HTTP backend. */
public final class Load {
  private record Sent(String text, long at) {}

  public static void main(String[] args) throws Exception {
    Connection connection = Jms.connect(args[0]);
    Session sink = Jms.session(connection);
    sink.createConsumer(sink.createQueue("SINK")).setMessageListener(message -> Jms.unchecked(() -> {
      if (message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT) Loads.arrived(((TextMessage) message).getText());
    }));
    Loads.serve(Integer.parseInt(args[1]), (kind, queue, callers, bytes, seconds) -> kind.equals("queue-call")
        ? callOverQueue(connection, queue, callers, bytes, seconds)
        : sendOverQueue(connection, queue, callers, bytes, seconds));
  }

  /** A transaction stores a batch with one write to the disk, so that the sender is never the limit. */
  private static String sendOverQueue(Connection connection, String queue, int backlog, int bytes, int seconds) throws Exception {
    try (Session session = connection.createSession(true, Session.SESSION_TRANSACTED)) {
      MessageProducer producer = session.createProducer(session.createQueue(queue));
      return Loads.keepBacklog(backlog, bytes, seconds, texts -> {
        for (String text : texts) producer.send(textMessage(session, text));
        session.commit();
      });
    }
  }

  /** JMS callers that each send again as soon as they are answered. */
  private static String callOverQueue(Connection connection, String queue, int callers, int bytes, int seconds) throws Exception {
    try (Session session = Jms.session(connection)) {
      Destination service = session.createQueue(queue), replyTo = session.createTemporaryQueue();
      MessageConsumer replies = session.createConsumer(replyTo);
      MessageProducer requests = Jms.producer(session);
      Map<String, Sent> waiting = new HashMap<>();
      String padding = Tally.padding(bytes);
      Tally tally = new Tally(seconds);
      do {
        while (waiting.size() < callers && tally.isRunning()) {
          String id = Tally.nextId(), text = id + padding;
          Message request = textMessage(session, text);
          request.setJMSCorrelationID(id);
          request.setJMSReplyTo(replyTo);
          waiting.put(id, new Sent(text, System.nanoTime()));
          requests.send(service, request);
        }
        Message reply = replies.receive(Loads.PATIENCE);
        if (reply == null) break;
        Sent sent = waiting.remove(reply.getJMSCorrelationID());
        if (sent != null && reply instanceof TextMessage text && sent.text.equals(text.getText())) tally.served(sent.at);
        else tally.errors++;
      } while (!waiting.isEmpty() || tally.isRunning());
      tally.errors += waiting.size();
      return tally.json();
    }
  }

  private static Message textMessage(Session session, String text) throws JMSException {
    Message message = session.createTextMessage(text);
    message.setStringProperty("Content_HYPHEN_Type", "text/plain");
    return message;
  }
}
