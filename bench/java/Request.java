import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.net.URI;
import java.util.function.IntFunction;

/** The bytes that an HTTP caller posts, with the places of its id. `answerStart` is null where the body comes back as it is. */
record Request(byte[] bytes, int bodyAt, int[] idPlaces, String answerStart) {
  boolean isEchoed() {
    return answerStart == null;
  }

  /** The path says what is being measured, and so what the body and the headers must be. */
  static Request to(URI url, int size) {
    String path = url.getPath(), id = Tally.nextId();
    String type = switch (path) {
      case "/xpath", "/template", "/convert", "/xsd", "/xslt" -> "application/xml";
      case "/jsonpath", "/validate", "/transform", "/each" -> "application/json";
      default -> "text/plain";
    };
    String body = switch (type) {
      case "application/xml" -> order("<order id=\"" + id + "\"><region>north</region>", "</order>", size,
          n -> "<line n=\"" + n + "\"><sku>A" + n + "</sku><count>" + n % 9 + "</count><price>" + n % 90 + ".50</price></line>");
      case "application/json" -> order("{\"id\":" + id + ",\"region\":\"north\",\"line\":[", "{}]}", size,
          n -> "{\"n\":" + n + ",\"sku\":\"A" + n + "\",\"count\":" + n % 9 + ",\"price\":" + n % 90 + ".50},");
      default -> id + Tally.padding(size);
    };
    String more = switch (path) {
      case "/idempotent" -> "Idempotency-Key: " + id + "\r\n";
      case "/async" -> "Prefer: respond-async\r\n";
      default -> "";
    };
    String head = "POST " + path + " HTTP/1.1\r\nHost: " + url.getAuthority() + "\r\n" + more + "Content-Type: " + type
        + "\r\nContent-Length: " + body.length() + "\r\n\r\n";
    int[] idPlaces = {(head + body).indexOf(id), head.length() + body.indexOf(id)};
    String answerStart = switch (path) {
      case "/template", "/xslt" -> "<ack ";
      case "/convert", "/transform" -> "{";
      case "/each" -> "[";
      default -> null;
    };
    return new Request((head + body).getBytes(ISO_8859_1), head.length(), idPlaces, answerStart);
  }

  private static String order(String start, String end, int size, IntFunction<String> line) {
    StringBuilder text = new StringBuilder(start);
    for (int n = 0; text.length() + line.apply(n).length() + end.length() <= size; n++) text.append(line.apply(n));
    return text + end;
  }
}
