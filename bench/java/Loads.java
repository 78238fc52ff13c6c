import io.vertx.core.Vertx;
import java.net.URI;
import java.util.*;
import java.util.concurrent.*;

/**
 * What the loads on all brokers share. One process makes them all, and stays warm between runs. Each line of its input is
 * "kind place callers bytes seconds", and each line of its output is that run's result.
 */
final class Loads {
  static final int PATIENCE = 30_000;
  private static final int BATCH = 250;
  /** The ids of the one-way messages that have reached the queue SINK or the backend. */
  private static final BlockingQueue<String> arrived = new LinkedBlockingQueue<>();

  /** A load that starts on the broker. */
  interface OnBroker {
    String run(String kind, String queue, int callers, int bytes, int seconds) throws Exception;
  }

  interface Sender {
    void send(List<String> texts) throws Exception;
  }

  static void arrived(String text) {
    arrived.add(Tally.idOf(text));
  }

  /** Starts the one-way HTTP backend, and runs loads until the input ends. */
  static void serve(int backendPort, OnBroker onBroker) throws Exception {
    Vertx.vertx().createHttpServer().requestHandler(request -> request.body().onSuccess(body -> {
      arrived(body.toString());
      request.response().setStatusCode(204).end();
    })).listen(backendPort, "127.0.0.1").toCompletionStage().toCompletableFuture().get();
    System.out.println("READY");
    for (var in = new Scanner(System.in); in.hasNext(); ) {
      String kind = in.next(), place = in.next();
      int callers = in.nextInt(), bytes = in.nextInt(), seconds = in.nextInt();
      arrived.clear();
      System.out.println(switch (kind) {
        case "http-call" -> HttpCallers.run(URI.create(place), callers, bytes, seconds, null).json();
        case "http-send" -> sendOverHttp(URI.create(place), callers, bytes, seconds);
        default -> onBroker.run(kind, place, callers, bytes, seconds);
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

  /** Keeps up to `backlog` messages between their sender and their arrival. */
  static String keepBacklog(int backlog, int bytes, int seconds, Sender sender) throws Exception {
    Map<String, Long> waiting = new HashMap<>();
    String padding = Tally.padding(bytes);
    Tally tally = new Tally(seconds);
    do {
      while (waiting.size() + BATCH <= backlog && tally.isRunning()) {
        List<String> texts = new ArrayList<>();
        while (texts.size() < BATCH) {
          String id = Tally.nextId();
          waiting.put(id, System.nanoTime());
          texts.add(id + padding);
        }
        sender.send(texts);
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
