import io.vertx.core.*;
import org.apache.camel.CamelContext;
import org.apache.camel.component.platform.http.vertx.*;

/** Camel's HTTP server. */
final class CamelHttp {
  /** It holds a worker thread for each caller that waits. With 0 `workers`, it has as many as it comes with. */
  static void listen(CamelContext context, int port, int workers) throws Exception {
    if (workers > 0) context.getRegistry().bind("vertx", Vertx.vertx(new VertxOptions().setWorkerPoolSize(workers)));
    var http = new VertxPlatformHttpServerConfiguration();
    http.setBindHost("127.0.0.1");
    http.setBindPort(port);
    context.addService(new VertxPlatformHttpServer(http));
  }
}
