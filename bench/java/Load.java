import io.vertx.core.Vertx;
import jakarta.jms.*;
import java.net.URI;
import java.util.*;
import java.util.concurrent.*;

/**
 * Makes every load, and stays warm between runs. Each line of input is "kind place callers bytes seconds", and each line
 * of output is that run's result. Arguments: the broker's URL, and the port of the one-way HTTP backend.
 */
public final class Load {
  private static final int PATIENCE = 30_000;
  /** A transaction stores this many one-way messages with one write to the disk, so that their sender is never the limit. */
  private static final int BATCH = 250;
  /** The ids of the one-way messages that have reached the queue SINK or the backend. */
  private static final BlockingQueue<String> arrived = new LinkedBlockingQueue<>();

  private record Sent(String text, long at) {}

  public static void main(String[] args) throws Exception {
    Connection connection = Jms.connect(args[0]);
    Session sink = Jms.session(connection);
    sink.createConsumer(sink.createQueue("SINK")).setMessageListener(message -> Jms.unchecked(() -> {
      if (message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT) arrived.add(Tally.idOf(((TextMessage) message).getText()));
    }));
    Vertx.vertx().createHttpServer().requestHandler(request -> request.body().onSuccess(body -> {
      arrived.add(Tally.idOf(body.toString()));
      request.response().setStatusCode(204).end();
    })).listen(Integer.parseInt(args[1]), "127.0.0.1").toCompletionStage().toCompletableFuture().get();
    System.out.println("READY");
    for (var in = new Scanner(System.in); in.hasNext(); ) {
      String kind = in.next(), place = in.next();
      int callers = in.nextInt(), bytes = in.nextInt(), seconds = in.nextInt();
      arrived.clear();
      System.out.println(switch (kind) {
        case "http-call" -> HttpCallers.run(URI.create(place), callers, bytes, seconds, null).json();
        case "http-send" -> sendOverHttp(URI.create(place), callers, bytes, seconds);
        case "queue-call" -> callOverQueue(connection, place, callers, bytes, seconds);
        default -> sendOverQueue(connection, place, callers, bytes, seconds);
      });
    }
    System.exit(0);
  }

  /** A message that got 202 and never reaches the queue is an error. */
  private static String sendOverHttp(URI url, int callers, int bytes, int seconds) throws Exception {
    Set<String> accepted = new HashSet<>();
    Tally tally = HttpCallers.run(url, callers, bytes, seconds, accepted);
    for (String id; !accepted.isEmpty() && (id = arrived.poll(PATIENCE, TimeUnit.MILLISECONDS)) != null; ) accepted.remove(id);
    tally.errors += accepted.size();
    return tally.json();
  }

  /** Keeps up to `backlog` persistent messages between the queue and the backend. */
  private static String sendOverQueue(Connection connection, String queue, int backlog, int bytes, int seconds) throws Exception {
    try (Session session = connection.createSession(true, Session.SESSION_TRANSACTED)) {
      MessageProducer producer = session.createProducer(session.createQueue(queue));
      Map<String, Long> waiting = new HashMap<>();
      String padding = Tally.padding(bytes);
      Tally tally = new Tally(seconds);
      do {
        while (waiting.size() + BATCH <= backlog && tally.isRunning()) {
          for (int count = 0; count < BATCH; count++) {
            String id = Tally.nextId();
            waiting.put(id, System.nanoTime());
            producer.send(textMessage(session, id + padding));
          }
          session.commit();
        }
        String id = arrived.poll(PATIENCE, TimeUnit.MILLISECONDS);
        if (id == null) break;
        Long sentAt = waiting.remove(id);
        if (sentAt == null) tally.errors++;
        else tally.served(sentAt);
      } while (!waiting.isEmpty() || tally.isRunning());
      tally.errors += waiting.size();
      return tally.json();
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
        Message reply = replies.receive(PATIENCE);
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
