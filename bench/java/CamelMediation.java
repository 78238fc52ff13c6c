import com.dashjoin.jsonata.Jsonata;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.xml.XmlMapper;
import com.jayway.jsonpath.*;
import com.jayway.jsonpath.spi.json.JacksonJsonProvider;
import com.networknt.schema.*;
import java.nio.file.*;
import java.util.*;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.processor.aggregate.GroupedBodyAggregationStrategy;
import org.apache.camel.support.processor.idempotent.MemoryIdempotentRepository;
import org.w3c.dom.Document;

/**
 * Camel's way to each feature of the mediation cases. Each route parses its body once. JSONPath, XML to JSON, JSON Schema
 * and JSONata call the libraries that Camel's components for them wrap.
 */
final class CamelMediation {
  private static final String ECHO = "jms:ECHO?exchangePattern=InOut", ELSEWHERE = "jms:NOBODY?exchangePattern=InOut";

  static void addRoutes(RouteBuilder routes, String backend) throws Exception {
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
    String documents = System.getProperty("documents");
    Schema schema = SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12)
        .getSchema(Files.readString(Path.of(documents, "order.schema.json")));
    routes.from("platform-http:/validate").convertBodyTo(String.class)
        .process(call -> {
          if (!schema.validate(json.readTree(call.getIn().getBody(String.class))).isEmpty()) throw new IllegalArgumentException();
        })
        .to(ECHO).removeHeaders("JMS*");
    routes.from("platform-http:/xsd").convertBodyTo(String.class)
        .to("validator:file:" + documents + "/order.xsd").to(ECHO).removeHeaders("JMS*");
    Jsonata mapping = Jsonata.jsonata(Files.readString(Path.of(documents, "order.jsonata")));
    routes.from("platform-http:/transform")
        .process(call -> call.getIn().setBody(
            json.writeValueAsString(mapping.evaluate(json.readValue(call.getIn().getBody(byte[].class), Map.class)))))
        .to(ECHO).removeHeaders("JMS*");
    routes.from("platform-http:/xslt").convertBodyTo(String.class)
        .to("xslt:file:" + documents + "/order.xsl?transformerCacheSize=64").to(ECHO).removeHeaders("JMS*");
    routes.from("platform-http:/each")
        .process(call -> {
          Map<?, ?> order = json.readValue(call.getIn().getBody(byte[].class), Map.class);
          call.setVariable("id", order.get("id"));
          call.getIn().setBody(order.get("line"));
        })
        .split(routes.body(), new GroupedBodyAggregationStrategy())
        .setBody(routes.simple("{\"id\":${variable.id},\"code\":\"${body[sku]}\"}")).end()
        .process(call -> call.getIn().setBody("[" + String.join(",", call.getIn().getBody(List.class)) + "]"))
        .to(ECHO).removeHeaders("JMS*");
    routes.from("platform-http:/http").to(backend + "?bridgeEndpoint=true&connectionsPerRoute=64");
    routes.from("platform-http:/idempotent")
        .idempotentConsumer(routes.header("Idempotency-Key"), MemoryIdempotentRepository.memoryIdempotentRepository(100_000))
        .to(ECHO).removeHeaders("JMS*");
  }
}
