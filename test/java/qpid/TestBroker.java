import java.util.Map;
import org.apache.qpid.server.SystemLauncher;

/** Qpid Broker-J. Its argument is the URL of its configuration. It ends when its input does. */
public final class TestBroker {
  public static void main(String[] args) throws Exception {
    new SystemLauncher().startup(Map.of("type", "Memory", "initialConfigurationLocation", args[0]));
    System.out.println("READY");
    System.in.readAllBytes();
    System.exit(0);
  }
}
