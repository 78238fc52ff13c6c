import java.util.Map;
import java.util.TreeMap;
import org.apache.camel.CamelContext;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.jms.JmsComponent;
import org.apache.camel.impl.DefaultCamelContext;
import tools.jackson.databind.JsonNode;

/** Camel's JMS component. */
final class Camel implements Frameworks.Framework {
  /** Greets the body and the header X-Tenant. Like any route, it replies with the headers that it was sent. */
  public AutoCloseable serve(JsonNode options) throws Exception {
    var camel = contextFor(options);
    RouteBuilder.addRoutes(camel, routes -> {
      var route = routes.from("jms:queue:" + Frameworks.text(options, "queue"));
      route.convertBodyTo(String.class).transform().simple("Hello ${body} of ${header.X-Tenant}");
      options.path("headers").forEachEntry((name, value) -> route.setHeader(name).constant(value.asString()));
    });
    camel.start();
    return camel;
  }

  public Object call(JsonNode options) throws Exception {
    try (var camel = contextFor(options)) {
      camel.start();
      var exchange = camel.createProducerTemplate().request("jms:queue:" + Frameworks.text(options, "queue"), request -> {
        request.getMessage().setBody(Frameworks.JSON.treeToValue(options.get("body"), Object.class));
        options.path("headers").forEachEntry((name, value) -> request.getMessage().setHeader(name, value.asString()));
      });
      if (exchange.getException() != null) throw exchange.getException();
      var headers = new TreeMap<String, String>();
      exchange.getMessage().getHeaders().forEach((name, value) -> headers.put(name, String.valueOf(value)));
      return Map.of("body", exchange.getMessage().getBody(String.class), "headers", headers);
    }
  }

  private static CamelContext contextFor(JsonNode options) throws Exception {
    var camel = new DefaultCamelContext();
    camel.addComponent("jms", JmsComponent.jmsComponent(Frameworks.connectionFactory(options)));
    return camel;
  }
}
