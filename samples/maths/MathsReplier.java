import jakarta.jms.*;
import java.math.BigDecimal;
import java.math.MathContext;
import org.apache.activemq.ActiveMQConnectionFactory;

/** A plain JMS service. It answers text such as "6 * 7", and correlates by the request's message id. */
public class MathsReplier {
  public static void main(String[] args) throws JMSException {
    Connection connection = new ActiveMQConnectionFactory(args.length > 0 ? args[0] : "tcp://localhost:61616").createConnection();
    Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    MessageConsumer requests = session.createConsumer(session.createQueue("MATHS.REQUEST"));
    MessageProducer replies = session.createProducer(null);
    connection.start();
    System.out.println("Serving MATHS.REQUEST");
    for (Message request; (request = requests.receive()) != null; ) {
      TextMessage reply = session.createTextMessage();
      try {
        reply.setText(calculate(((TextMessage) request).getText().trim().split(" +")).toString());
      } catch (RuntimeException error) {
        reply.setText("Send two numbers around + - * or /, such as: 6 * 7");
        reply.setIntProperty("httpStatus", 400);
      }
      reply.setJMSCorrelationID(request.getJMSMessageID());
      replies.send(request.getJMSReplyTo(), reply);
    }
  }

  private static BigDecimal calculate(String[] words) {
    BigDecimal left = new BigDecimal(words[0]);
    BigDecimal right = new BigDecimal(words[2]);
    return switch (words[1]) {
      case "+" -> left.add(right, MathContext.DECIMAL64);
      case "-" -> left.subtract(right, MathContext.DECIMAL64);
      case "*" -> left.multiply(right, MathContext.DECIMAL64);
      case "/" -> left.divide(right, MathContext.DECIMAL64);
      default -> throw new IllegalArgumentException(words[1]);
    };
  }
}
