package shop;

import jakarta.jms.ConnectionFactory;
import java.util.Map;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.MapPropertySource;
import org.springframework.jms.annotation.EnableJms;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.config.DefaultJmsListenerContainerFactory;
import org.springframework.jms.support.converter.JacksonJsonMessageConverter;
import org.springframework.jms.support.converter.MessageConverter;

/** A Spring JMS service that answers an Order with a Quote. Arguments: ActiveMQ's URL and the queue. */
@EnableJms
public class QuoteService {
  @JmsListener(destination = "${queue}")
  public Quote quote(Order order) {
    return Quote.of(order);
  }

  /** Spring's converter reads nothing until it is told which property names the class. */
  public static MessageConverter converter() {
    var converter = new JacksonJsonMessageConverter();
    converter.setTypeIdPropertyName("_type");
    return converter;
  }

  @Bean
  static DefaultJmsListenerContainerFactory jmsListenerContainerFactory(ConnectionFactory broker) {
    var factory = new DefaultJmsListenerContainerFactory();
    factory.setConnectionFactory(broker);
    factory.setMessageConverter(converter());
    return factory;
  }

  public static AutoCloseable start(ConnectionFactory broker, String queue) {
    var context = new AnnotationConfigApplicationContext();
    context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("arguments", Map.of("queue", queue)));
    context.registerBean(ConnectionFactory.class, () -> broker);
    context.register(QuoteService.class);
    context.refresh();
    return context;
  }

  public static void main(String[] args) {
    start(new ActiveMQConnectionFactory(args[0]), args[1]);
    System.out.println("READY");
  }
}
