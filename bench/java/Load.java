import jakarta.jms.*;
import java.util.*;
import java.util.concurrent.*;

/**
 * JMS callers that each send again as soon as they are answered. It stays warm between runs: each line of input is
 * "queue callers bytes seconds", and each line of output is that run's result. Argument: the broker's URL.
 */
public final class Requesters {
  private record Sent(String text, long at) {}

  public static void main(String[] args) throws Exception {
    Connection connection = Jms.connect(args[0]);
    System.out.println("READY");
    for (var in = new Scanner(System.in); in.hasNext(); ) {
      Session session = Jms.session(connection);
      run(session, session.createQueue(in.next()), in.nextInt(), in.nextInt(), in.nextInt());
      session.close();
    }
    System.exit(0);
  }

  private static void run(Session session, Destination queue, int callers, int bytes, int seconds) throws Exception {
    Destination replyTo = session.createTemporaryQueue();
    MessageConsumer replies = session.createConsumer(replyTo);
    MessageProducer requests = Jms.producer(session);
    Map<String, Sent> waiting = new HashMap<>();
    List<Long> latencies = new ArrayList<>();
    String padding = "x".repeat(bytes);
    long start = System.nanoTime(), end = start + TimeUnit.SECONDS.toNanos(seconds), count = 0, errors = 0;
    do {
      while (waiting.size() < callers && System.nanoTime() < end) {
        String id = Long.toString(++count), text = id + padding.substring(id.length());
        Message request = session.createTextMessage(text);
        request.setJMSCorrelationID(id);
        request.setJMSReplyTo(replyTo);
        request.setStringProperty("Content_HYPHEN_Type", "text/plain");
        waiting.put(id, new Sent(text, System.nanoTime()));
        requests.send(queue, request);
      }
      Message reply = replies.receive(30_000);
      if (reply == null) break;
      Sent sent = waiting.remove(reply.getJMSCorrelationID());
      if (sent != null && reply instanceof TextMessage text && sent.text.equals(text.getText())) latencies.add(System.nanoTime() - sent.at);
      else errors++;
    } while (!waiting.isEmpty() || System.nanoTime() < end);
    double elapsed = (System.nanoTime() - start) / 1e9;
    int served = latencies.size();
    Collections.sort(latencies);
    System.out.printf(Locale.ROOT, "{\"served\":%d,\"errors\":%d,\"seconds\":%f,\"p50\":%f,\"p99\":%f}%n", served, errors + waiting.size(), elapsed,
        served == 0 ? 0 : latencies.get(served / 2) / 1e6, served == 0 ? 0 : latencies.get(served * 99 / 100) / 1e6);
  }
}
