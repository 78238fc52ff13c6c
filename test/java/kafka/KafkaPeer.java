import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Kafka's own Java client, which tests steer with lines of JSON. What a socket started is closed with it.
 * Arguments: the port to listen on, and the brokers' addresses.
 */
public final class KafkaPeer {
  static final JsonMapper JSON = new JsonMapper();
  private static final ExecutorService threads = Executors.newCachedThreadPool();
  private static String brokers;
  private static Cluster cluster;
  private final Map<Integer, AutoCloseable> listeners = new ConcurrentHashMap<>();
  private final Producers producers = new Producers();
  private final PrintStream out;

  public static void main(String[] args) throws Exception {
    brokers = args[1];
    var server = new ServerSocket(Integer.parseInt(args[0]), 50, InetAddress.getLoopbackAddress());
    threads.submit(() -> {
      while (true) {
        Socket socket = server.accept();
        threads.submit(() -> new KafkaPeer(socket).serve(socket));
      }
    });
    System.out.println("READY");
    while (System.in.read() >= 0) {}
    Runtime.getRuntime().halt(0);
  }

  /** The client's defaults, but for the brokers' addresses and the `settings` of a command. */
  static Map<String, Object> settingsOf(JsonNode command) {
    var settings = new HashMap<String, Object>(Map.of("bootstrap.servers", brokers));
    command.path("settings").properties().forEach(entry -> settings.put(entry.getKey(), entry.getValue().asString()));
    return settings;
  }

  /** Made on first use, since the brokers may not be up when this program starts. */
  private static synchronized Cluster cluster() {
    if (cluster == null) cluster = new Cluster(brokers);
    return cluster;
  }

  private KafkaPeer(Socket socket) throws IOException {
    socket.setTcpNoDelay(true);
    out = new PrintStream(socket.getOutputStream(), false, StandardCharsets.UTF_8);
  }

  private Void serve(Socket socket) throws Exception {
    try (socket; producers) {
      var in = new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
      for (String line; (line = in.readLine()) != null; ) {
        JsonNode command = JSON.readTree(line);
        threads.submit(() -> answer(command));
      }
      for (var listener : listeners.values()) listener.close();
    }
    return null;
  }

  private void answer(JsonNode command) {
    int id = command.get("id").asInt();
    try {
      emit(Map.of("id", id, "result", run(id, command)));
    } catch (Throwable error) {
      emit(Map.of("id", id, "error", error + (error.getCause() == null ? "" : ", from " + error.getCause())));
    }
  }

  private Object run(int id, JsonNode command) throws Exception {
    return switch (command.get("do").asString()) {
      case "send" -> producers.send(command);
      case "commit" -> producers.commit();
      case "listen" -> keep(id, new Listener(command, record -> tell(id, Records.describe(record)), error -> fail(id, error)));
      case "echo" -> keep(id, new Listener(command, record -> producers.echo(record, command), error -> fail(id, error)));
      case "springServe" -> keep(id, Spring.serve(command));
      case "springCall" -> Spring.call(command);
      case "stop" -> {
        listeners.remove(command.get("listener").asInt()).close();
        yield true;
      }
      default -> cluster().run(command);
    };
  }

  private int keep(int id, AutoCloseable listener) {
    listeners.put(id, listener);
    return id;
  }

  private void tell(int listener, Object message) {
    emit(Map.of("listener", listener, "message", message));
  }

  private void fail(int listener, Exception error) {
    emit(Map.of("listener", listener, "error", error.toString()));
  }

  private synchronized void emit(Object event) {
    out.println(JSON.writeValueAsString(event));
    out.flush();
  }
}
