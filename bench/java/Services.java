import io.vertx.core.Vertx;
import jakarta.jms.*;
import java.util.concurrent.*;

/** Echoes on the queues ECHO and SLOW, and over HTTP. Arguments: broker URL, HTTP port, and SLOW's delay in ms. */
public final class Services {
  public static void main(String[] args) throws Exception {
    Connection connection = Jms.connect(args[0]);
    for (int count = 0; count < 2; count++) serve(connection, "ECHO", Runnable::run);
    var timer = Executors.newSingleThreadScheduledExecutor();
    serve(connection, "SLOW", reply -> timer.schedule(reply, Long.parseLong(args[2]), TimeUnit.MILLISECONDS));
    Vertx.vertx().createHttpServer()
        .requestHandler(request -> request.body().onSuccess(body -> request.response().putHeader("Content-Type", "text/plain").end(body)))
        .listen(Integer.parseInt(args[1]), "127.0.0.1")
        .onSuccess(server -> System.out.println("READY"));
  }

  private static void serve(Connection connection, String queue, Executor replier) throws JMSException {
    Session in = Jms.session(connection), out = Jms.session(connection);
    MessageProducer replies = Jms.producer(out);
    in.createConsumer(in.createQueue(queue)).setMessageListener(request -> replier.execute(() -> Jms.unchecked(() -> {
      Message reply = out.createTextMessage(((TextMessage) request).getText());
      reply.setJMSCorrelationID(request.getJMSCorrelationID() == null ? request.getJMSMessageID() : request.getJMSCorrelationID());
      replies.send(request.getJMSReplyTo(), reply);
    })));
  }
}
