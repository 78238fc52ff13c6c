import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import org.apache.activemq.command.*;
import org.apache.activemq.openwire.OpenWireFormat;
import org.apache.activemq.util.ByteSequence;

/** A Peer with two more commands, which write and read frames with the Java client's own OpenWire codec. */
public final class Codec {
  public static void main(String[] args) throws Exception {
    Peer.extension = (peer, command) -> command.get("do").asText().equals("marshal") ? marshal(peer, command) : unmarshal(peer, command);
    Peer.main(args);
  }

  private static OpenWireFormat format() {
    OpenWireFormat format = new OpenWireFormat(12);
    format.setTightEncodingEnabled(false);
    format.setCacheEnabled(false);
    format.setStackTraceEnabled(false);
    return format;
  }

  private static byte[] frameOf(Object command) throws Exception {
    ByteSequence frame = format().marshal(command);
    return Arrays.copyOfRange(frame.data, frame.offset, frame.offset + frame.length);
  }

  /** The frame in which a broker would deliver the message, with every optional field that a broker may fill in. */
  private static byte[] marshal(Peer peer, JsonNode command) throws Exception {
    ActiveMQMessage message = (ActiveMQMessage) peer.build(command);
    ProducerId producer = new ProducerId("ID:java-1:7:3");
    ConsumerId consumer = new ConsumerId(new SessionId(new ConnectionId("ID:bridge"), 1), 2);
    message.setMessageId(new MessageId(producer, 9));
    message.setProducerId(producer);
    message.setDestination(new ActiveMQQueue("Orders"));
    message.setPersistent(command.path("persistent").asBoolean());
    message.setJMSPriority(command.path("priority").asInt(4));
    if (command.path("isForwarded").asBoolean()) {
      XATransactionId global = new XATransactionId();
      global.setGlobalTransactionId(new byte[] {1, 2, 3});
      global.setBranchQualifier(new byte[] {4});
      message.setTransactionId(global);
      message.setOriginalTransactionId(new LocalTransactionId(new ConnectionId("ID:java-1"), 5));
      message.setOriginalDestination(new ActiveMQTopic("VirtualTopic.Orders"));
      message.setTargetConsumerId(consumer);
      message.setBrokerPath(new BrokerId[] {new BrokerId("a"), new BrokerId("b")});
      message.setCluster(new BrokerId[] {new BrokerId("c")});
      message.setUserID("ada");
    }
    message.onSend();
    MessageDispatch dispatch = new MessageDispatch();
    dispatch.setConsumerId(consumer);
    dispatch.setDestination(message.getDestination());
    dispatch.setMessage(message);
    dispatch.setRedeliveryCounter(command.path("redeliveries").asInt());
    return frameOf(dispatch);
  }

  /** What Java reads from a frame, and the frame that it writes for the same. */
  private static Map<String, Object> unmarshal(Peer peer, JsonNode command) throws Exception {
    Object read = format().unmarshal(new ByteSequence(command.get("frame").binaryValue()));
    byte[] again = frameOf(read);
    if (!(read instanceof ActiveMQMessage message)) return Map.of("frame", again, "command", read.toString());
    message.setReadOnlyBody(true);
    return Map.of("frame", again, "message", peer.describe(message));
  }
}
