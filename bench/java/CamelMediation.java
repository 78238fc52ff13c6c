import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.xml.XmlMapper;
import com.jayway.jsonpath.*;
import com.jayway.jsonpath.spi.json.JacksonJsonProvider;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.support.processor.idempotent.MemoryIdempotentRepository;
import org.w3c.dom.Document;

/**
 * Camel's way to each feature of the mediation cases. Each route parses its body once. JSONPath and XML to JSON call the
 * libraries that camel-jsonpath and camel-jacksonxml wrap.
 */
final class CamelMediation {
  private static final String ECHO = "jms:ECHO?exchangePattern=InOut", ELSEWHERE = "jms:NOBODY?exchangePattern=InOut";

  static void addRoutes(RouteBuilder routes, String backend) {
    JsonPath region = JsonPath.compile("$.region");
    Configuration jackson = Configuration.builder().jsonProvider(new JacksonJsonProvider()).build();
    ObjectMapper xml = new XmlMapper(), json = new ObjectMapper();
    routes.from("platform-http:/xpath").convertBodyTo(String.class)
        .choice().when(routes.xpath("/order/region = 'north'", Boolean.class)).to(ECHO).otherwise().to(ELSEWHERE).end()
        .removeHeaders("JMS*");
    routes.from("platform-http:/jsonpath").convertBodyTo(String.class)
        .choice().when(call -> "north".equals(region.read(call.getIn().getBody(String.class), jackson)))
        .to(ECHO).otherwise().to(ELSEWHERE).end()
        .removeHeaders("JMS*");
    routes.from("platform-http:/template").convertBodyTo(String.class)
        .setVariable("order", routes.body()).convertBodyTo(Document.class)
        .setVariable("id", routes.xpath("/order/@id", String.class))
        .setVariable("region", routes.xpath("/order/region", String.class))
        .setBody(routes.simple("<ack id=\"${variable.id}\" region=\"${variable.region}\">${variable.order}</ack>"))
        .to(ECHO).removeHeaders("JMS*");
    routes.from("platform-http:/convert")
        .process(call -> call.getIn().setBody(json.writeValueAsString(xml.readTree(call.getIn().getBody(byte[].class)))))
        .to(ECHO).removeHeaders("JMS*");
    routes.from("platform-http:/http").to(backend + "?bridgeEndpoint=true&connectionsPerRoute=64");
    routes.from("platform-http:/idempotent")
        .idempotentConsumer(routes.header("Idempotency-Key"), MemoryIdempotentRepository.memoryIdempotentRepository(100_000))
        .to(ECHO).removeHeaders("JMS*");
  }
}
