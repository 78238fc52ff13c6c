import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;

/** Serves a test broker's counters as JSON, and ends the process when its parent goes. */
public final class Stats {
  public interface Source {
    Map<String, Object> about(String queue) throws Exception;
  }

  public static void serveUntilOrphaned(int port, Source source) throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
    server.createContext("/", exchange -> {
      try (exchange) {
        byte[] json = new ObjectMapper().writeValueAsBytes(source.about(exchange.getRequestURI().getPath().substring(1)));
        exchange.sendResponseHeaders(200, json.length);
        exchange.getResponseBody().write(json);
      } catch (Exception error) {
        error.printStackTrace();
      }
    });
    server.start();
    System.out.println("READY");
    while (System.in.read() >= 0) {}
    Runtime.getRuntime().halt(0);
  }
}
