import com.rabbitmq.jms.admin.RMQConnectionFactory;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import jakarta.jms.ConnectionFactory;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Starts the frameworks' services and makes their calls, as tests ask with `POST /<framework>/<serve or call>`. */
public final class Frameworks {
  static final JsonMapper JSON = new JsonMapper();
  private static final Map<String, AutoCloseable> services = new ConcurrentHashMap<>();

  interface Framework {
    AutoCloseable serve(JsonNode options) throws Exception;

    Object call(JsonNode options) throws Exception;
  }

  public static void main(String[] args) throws Exception {
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/", Frameworks::answer);
    server.start();
    System.out.println("READY " + server.getAddress().getPort());
    while (System.in.read() >= 0) {}
    Runtime.getRuntime().halt(0);
  }

  private static void answer(HttpExchange exchange) throws IOException {
    byte[] answer;
    int status = 200;
    try {
      String[] path = exchange.getRequestURI().getPath().split("/");
      answer = JSON.writeValueAsBytes(run(path[1], path[2], JSON.readTree(exchange.getRequestBody())));
    } catch (Throwable error) {
      var trace = new StringWriter();
      error.printStackTrace(new PrintWriter(trace));
      answer = JSON.writeValueAsBytes(trace.toString());
      status = 500;
    }
    exchange.sendResponseHeaders(status, answer.length);
    try (var body = exchange.getResponseBody()) {
      body.write(answer);
    }
  }

  private static Object run(String name, String action, JsonNode options) throws Exception {
    if (action.equals("stop")) {
      services.remove(name).close();
      return true;
    }
    var framework = (Framework) Class.forName(name).getDeclaredConstructor().newInstance();
    if (action.equals("call")) return framework.call(options);
    String id = UUID.randomUUID().toString();
    services.put(id, framework.serve(options));
    return id;
  }

  static String text(JsonNode options, String name) {
    return options.has(name) ? options.get(name).asString() : null;
  }

  static boolean flag(JsonNode options, String name) {
    return options.path(name).asBoolean(false);
  }

  /** The broker's own JMS client, on its default settings. */
  static ConnectionFactory connectionFactory(JsonNode options) throws Exception {
    String url = text(options, "url");
    return switch (text(options, "client")) {
      case "activemq" -> new org.apache.activemq.ActiveMQConnectionFactory(url);
      case "artemis" -> new org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory(url);
      default -> {
        var factory = new RMQConnectionFactory();
        factory.setUri(url);
        yield factory;
      }
    };
  }
}
