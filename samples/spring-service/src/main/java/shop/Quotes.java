package shop;

import org.apache.activemq.ActiveMQConnectionFactory;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jms.annotation.EnableJms;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.config.DefaultJmsListenerContainerFactory;
import org.springframework.jms.support.converter.JacksonJsonMessageConverter;

/** An ordinary Spring JMS service, which knows nothing of Replyway. */
@EnableJms
public class Quotes {
  @JmsListener(destination = "Quotes")
  public Quote quote(Order order) {
    return new Quote(order.item(), order.quantity() * 25);
  }

  @Bean
  static DefaultJmsListenerContainerFactory jmsListenerContainerFactory() {
    var json = new JacksonJsonMessageConverter();
    json.setTypeIdPropertyName("_type");
    var listeners = new DefaultJmsListenerContainerFactory();
    listeners.setMessageConverter(json);
    listeners.setConnectionFactory(new ActiveMQConnectionFactory(Broker.URL));
    return listeners;
  }

  public static void main(String[] args) throws InterruptedException {
    new AnnotationConfigApplicationContext(Quotes.class);
    System.out.println("The quote service is ready");
    Thread.currentThread().join();
  }
}
