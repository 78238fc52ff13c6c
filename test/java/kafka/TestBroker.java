import java.util.ArrayList;
import java.util.List;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/**
 * One node of Kafka, which formats its store on its first start and ends when its input does.
 * Arguments: its properties file, the cluster's id, and further arguments of `kafka-storage format`.
 */
public final class TestBroker {
  public static void main(String[] args) throws Exception {
    var format = new ArrayList<>(List.of("format", "--ignore-formatted", "-c", args[0], "-t", args[1]));
    format.addAll(List.of(args).subList(2, args.length));
    if (StorageTool.execute(format.toArray(String[]::new), System.out) != 0) System.exit(1);
    var server = new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(args[0]), false), Time.SYSTEM);
    Runtime.getRuntime().addShutdownHook(new Thread(server::shutdown));
    server.startup();
    System.out.println("READY");
    while (System.in.read() >= 0) {}
    Runtime.getRuntime().halt(0);
  }
}
