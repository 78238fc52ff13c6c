import io.vertx.core.*;
import jakarta.jms.*;
import org.springframework.jms.connection.CachingConnectionFactory;
import org.springframework.jms.core.JmsTemplate;

/** JmsTemplate.sendAndReceive on cached sessions, with a thread for each of 64 callers. Arguments: broker URL, port. */
public final class SpringBridge {
  public static void main(String[] args) {
    var factory = new CachingConnectionFactory(Jms.factory(args[0]));
    factory.setSessionCacheSize(64);
    var template = new JmsTemplate(factory);
    template.setExplicitQosEnabled(true);
    template.setDeliveryPersistent(false);
    template.setReceiveTimeout(30_000);
    Vertx vertx = Vertx.vertx(new VertxOptions().setWorkerPoolSize(64));
    vertx.createHttpServer().requestHandler(request -> request.body()
        .compose(body -> vertx.executeBlocking(
            () -> ((TextMessage) template.sendAndReceive("ECHO", session -> session.createTextMessage(body.toString()))).getText(), false))
        .onSuccess(text -> request.response().putHeader("Content-Type", "text/plain").end(text))
        .onFailure(error -> request.response().setStatusCode(500).end()))
        .listen(Integer.parseInt(args[1]), "127.0.0.1");
  }
}
