import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import jakarta.jms.*;
import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A JMS client that tests steer with lines of JSON. Each socket has a JMS connection of its own.
 * Arguments: the port to listen on, the connection factory's class, and the broker's URL.
 */
public final class Peer {
  private static final ObjectMapper JSON = new ObjectMapper();
  /** Runs the commands that only one broker's client has. */
  static Extension extension;
  private final Map<String, Destination> replyAddresses = new ConcurrentHashMap<>();
  private final Map<Integer, List<Session>> listeners = new HashMap<>();
  private final Connection connection;
  private final Session session;
  private final MessageProducer producer;
  private final PrintStream out;

  public static void main(String[] args) throws Exception {
    var factory = (ConnectionFactory) Class.forName(args[1]).getConstructor(String.class).newInstance(args[2]);
    var server = new ServerSocket(Integer.parseInt(args[0]), 50, InetAddress.getLoopbackAddress());
    new Thread(() -> {
      while (true) {
        try {
          Socket socket = server.accept();
          new Thread(() -> serve(socket, factory)).start();
        } catch (IOException error) {
          return;
        }
      }
    }).start();
    System.out.println("READY");
    while (System.in.read() >= 0) {}
    Runtime.getRuntime().halt(0);
  }

  private static void serve(Socket socket, ConnectionFactory factory) {
    try (socket) {
      socket.setTcpNoDelay(true);
      Peer peer = new Peer(factory.createConnection(), socket);
      try {
        var in = new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
        for (String line; (line = in.readLine()) != null; ) peer.answer(JSON.readTree(line));
      } finally {
        peer.connection.close();
      }
    } catch (Exception error) {
      error.printStackTrace();
    }
  }

  private Peer(Connection connection, Socket socket) throws Exception {
    this.connection = connection;
    session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    producer = session.createProducer(null);
    out = new PrintStream(socket.getOutputStream(), false, StandardCharsets.UTF_8);
    connection.start();
  }

  private void answer(JsonNode command) {
    int id = command.get("id").asInt();
    try {
      emit(Map.of("id", id, "result", run(id, command)));
    } catch (Exception error) {
      emit(Map.of("id", id, "error", error.toString()));
    }
  }

  private Object run(int id, JsonNode command) throws Exception {
    switch (command.get("do").asText()) {
      case "temporaryQueue":
        return describe(session.createTemporaryQueue());
      case "send":
        Message message = build(command);
        int mode = command.path("persistent").asBoolean() ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT;
        producer.send(destination(command.get("to")), message, mode, command.path("priority").asInt(4), command.path("timeToLive").asLong());
        return message.getJMSMessageID();
      case "listen":
        listen(id, command, (own, replies, received) -> emit(Map.of("listener", id, "message", describe(received))));
        return id;
      case "echo":
        boolean usesMessageId = command.path("correlation").asText().equals("message-id");
        listen(id, command, (own, replies, request) -> echo(own, replies, request, usesMessageId));
        return id;
      case "stop":
        for (Session own : listeners.remove(command.get("listener").asInt())) own.close();
        return true;
      default:
        return extension.run(this, command);
    }
  }

  interface Extension {
    Object run(Peer peer, JsonNode command) throws Exception;
  }

  private interface Listener {
    void on(Session own, MessageProducer replies, Message message) throws Exception;
  }

  private void listen(int id, JsonNode command, Listener listener) throws JMSException {
    listeners.put(id, new ArrayList<>());
    for (int count = command.path("consumers").asInt(1); count > 0; count--) {
      Session own = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
      MessageProducer replies = own.createProducer(null);
      listeners.get(id).add(own);
      own.createConsumer(destination(command.get("from")), command.path("selector").textValue()).setMessageListener(message -> {
        try {
          listener.on(own, replies, message);
        } catch (Exception error) {
          emit(Map.of("listener", id, "error", error.toString()));
        }
      });
    }
  }

  private static void echo(Session own, MessageProducer replies, Message request, boolean usesMessageId) throws JMSException {
    if (request.getJMSReplyTo() == null) return;
    Message reply;
    if (request instanceof TextMessage text) {
      reply = own.createTextMessage(text.getText());
    } else {
      BytesMessage bytes = own.createBytesMessage();
      bytes.writeBytes(bytesOf((BytesMessage) request));
      reply = bytes;
    }
    String given = request.getJMSCorrelationID();
    reply.setJMSCorrelationID(usesMessageId || given == null ? request.getJMSMessageID() : given);
    replies.send(request.getJMSReplyTo(), reply, request.getJMSDeliveryMode(), 4, 0);
  }

  private Destination destination(JsonNode node) throws JMSException {
    if (node.has("address")) return replyAddresses.get(node.get("address").asText());
    return node.has("topic") ? session.createTopic(node.get("topic").asText()) : session.createQueue(node.get("queue").asText());
  }

  Message build(JsonNode command) throws Exception {
    if (command.has("compressed")) connection.getClass().getMethod("setUseCompression", boolean.class).invoke(connection, command.get("compressed").asBoolean());
    Message message;
    if (command.has("bytes")) {
      BytesMessage bytes = session.createBytesMessage();
      bytes.writeBytes(Base64.getDecoder().decode(command.get("bytes").asText()));
      message = bytes;
    } else if (command.has("map")) {
      MapMessage map = session.createMapMessage();
      for (String name : (Iterable<String>) command.get("map")::fieldNames) map.setObject(name, value(command.get("map").get(name)));
      message = map;
    } else if (command.has("object")) {
      message = session.createObjectMessage(command.get("object").asText());
    } else if (command.has("stream")) {
      StreamMessage stream = session.createStreamMessage();
      for (JsonNode item : command.get("stream")) stream.writeObject(value(item));
      message = stream;
    } else if (command.has("bodiless")) {
      message = session.createMessage();
    } else {
      message = session.createTextMessage(command.path("text").isNull() ? null : command.path("text").asText(""));
    }
    JsonNode properties = command.path("properties");
    for (String name : (Iterable<String>) properties::fieldNames) message.setObjectProperty(name, value(properties.get(name)));
    if (command.hasNonNull("correlationId")) message.setJMSCorrelationID(command.get("correlationId").asText());
    if (command.hasNonNull("type")) message.setJMSType(command.get("type").asText());
    if (command.hasNonNull("replyTo")) message.setJMSReplyTo(destination(command.get("replyTo")));
    return message;
  }

  /** A plain JSON value, or one with its Java type, such as {"Long": "5"}. */
  private static Object value(JsonNode node) {
    if (node.isNull()) return null;
    if (node.has("Byte")) return Byte.valueOf(node.get("Byte").asText());
    if (node.has("Character")) return node.get("Character").asText().charAt(0);
    if (node.has("Bytes")) return Base64.getDecoder().decode(node.get("Bytes").asText());
    if (node.isArray()) {
      List<Object> list = new ArrayList<>();
      for (JsonNode item : node) list.add(value(item));
      return list;
    }
    if (node.has("Long")) return Long.valueOf(node.get("Long").asText());
    if (node.has("Double")) return Double.valueOf(node.get("Double").asText());
    if (node.has("Float")) return Float.valueOf(node.get("Float").asText());
    if (node.has("Short")) return Short.valueOf(node.get("Short").asText());
    return node.isBoolean() ? (Object) node.asBoolean() : node.isInt() ? (Object) node.asInt() : node.asText();
  }

  private static Object typed(Object value) {
    if (value instanceof byte[] bytes) return Map.of("Bytes", bytes);
    if (value instanceof List<?> list) return list.stream().map(Peer::typed).toList();
    boolean isPlain = !(value instanceof Number || value instanceof Character) || value instanceof Integer;
    return isPlain ? value : Map.of(value.getClass().getSimpleName(), value.toString());
  }

  private static byte[] bytesOf(BytesMessage message) throws JMSException {
    byte[] bytes = new byte[(int) message.getBodyLength()];
    message.readBytes(bytes);
    return bytes;
  }

  private Map<String, Object> describe(Destination destination) throws JMSException {
    String name = destination instanceof jakarta.jms.Queue queue ? queue.getQueueName() : ((Topic) destination).getTopicName();
    String kind = destination instanceof jakarta.jms.Queue ? "queue" : "topic";
    replyAddresses.put(kind + name, destination);
    return Map.of("address", kind + name, kind, name, "isTemporary", destination instanceof TemporaryQueue);
  }

  Map<String, Object> describe(Message message) throws JMSException {
    Map<String, Object> described = new HashMap<>();
    if (message instanceof TextMessage text) described.put("text", text.getText());
    if (message instanceof BytesMessage bytes) described.put("bytes", bytesOf(bytes));
    if (message instanceof ObjectMessage object) described.put("object", object.getObject());
    if (message instanceof StreamMessage stream) described.put("stream", itemsOf(stream));
    if (described.isEmpty() && !(message instanceof MapMessage)) described.put("bodiless", true);
    if (message instanceof MapMessage map) {
      Map<String, Object> entries = new HashMap<>();
      for (Object name : Collections.list((Enumeration<?>) map.getMapNames())) entries.put((String) name, typed(map.getObject((String) name)));
      described.put("map", entries);
    }
    Map<String, Object> properties = new HashMap<>();
    for (Object name : Collections.list((Enumeration<?>) message.getPropertyNames())) {
      properties.put((String) name, typed(message.getObjectProperty((String) name)));
    }
    described.put("properties", properties);
    described.put("group", message.getStringProperty("JMSXGroupID"));
    described.put("groupSequence", message.getObjectProperty("JMSXGroupSeq"));
    described.put("messageId", message.getJMSMessageID());
    described.put("correlationId", message.getJMSCorrelationID());
    described.put("type", message.getJMSType());
    described.put("priority", message.getJMSPriority());
    described.put("persistent", message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT);
    if (message.getJMSExpiration() > 0) described.put("timeToLive", message.getJMSExpiration() - System.currentTimeMillis());
    if (message.getJMSReplyTo() != null) described.put("replyTo", describe(message.getJMSReplyTo()));
    described.entrySet().removeIf(entry -> entry.getValue() == null && !entry.getKey().equals("text"));
    return described;
  }

  private static List<Object> itemsOf(StreamMessage stream) throws JMSException {
    List<Object> items = new ArrayList<>();
    try {
      while (true) items.add(typed(stream.readObject()));
    } catch (MessageEOFException end) {
      return items;
    }
  }

  private synchronized void emit(Object event) {
    try {
      out.print(JSON.writeValueAsString(event) + "\n");
      out.flush();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
