import org.springframework.jms.core.JmsMessagingTemplate;
import org.springframework.jms.core.JmsTemplate;
import shop.Order;
import shop.Quote;
import shop.QuoteService;
import tools.jackson.databind.JsonNode;

/** Spring JMS with its Jackson converter. */
final class SpringJms implements Frameworks.Framework {
  public AutoCloseable serve(JsonNode options) throws Exception {
    return QuoteService.start(Frameworks.connectionFactory(options), Frameworks.text(options, "queue"));
  }

  public Object call(JsonNode options) throws Exception {
    var jms = new JmsTemplate(Frameworks.connectionFactory(options));
    jms.setMessageConverter(QuoteService.converter());
    var template = new JmsMessagingTemplate(jms);
    var order = Frameworks.JSON.treeToValue(options.get("order"), Order.class);
    return template.convertSendAndReceive(Frameworks.text(options, "queue"), order, Quote.class);
  }
}
