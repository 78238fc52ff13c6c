import io.vertx.core.Vertx;
import io.vertx.core.http.*;
import jakarta.jms.*;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The least that a bridge can do: one temporary queue, no confirmations, no timeouts. Arguments: broker URL, port. */
public final class FloorBridge {
  private static long count;

  public static void main(String[] args) throws Exception {
    Connection connection = Jms.connect(args[0]);
    Session in = Jms.session(connection), out = Jms.session(connection);
    Destination replyTo = in.createTemporaryQueue();
    Map<String, Destination> queues = Map.of("/ECHO", out.createQueue("ECHO"), "/SLOW", out.createQueue("SLOW"));
    MessageProducer requests = Jms.producer(out);
    Map<String, HttpServerResponse> waiting = new ConcurrentHashMap<>();
    in.createConsumer(replyTo).setMessageListener(reply -> Jms.unchecked(() ->
        waiting.remove(reply.getJMSCorrelationID()).putHeader("Content-Type", "text/plain").end(((TextMessage) reply).getText())));
    Vertx.vertx().createHttpServer().requestHandler(request -> request.body().onSuccess(body -> Jms.unchecked(() -> {
      Message message = out.createTextMessage(body.toString());
      message.setJMSCorrelationID(Long.toString(++count));
      message.setJMSReplyTo(replyTo);
      waiting.put(message.getJMSCorrelationID(), request.response());
      requests.send(queues.get(request.path()), message);
    }))).listen(Integer.parseInt(args[1]), "127.0.0.1");
  }
}
