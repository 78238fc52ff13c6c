import com.rabbitmq.jms.admin.RMQDestination;
import jakarta.jms.*;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import tools.jackson.databind.JsonNode;

/** RabbitMQ's JMS client. A destination is `{ queue }` or `{ topic }`, and with `amqp` one of plain AMQP. */
final class RabbitJms implements Frameworks.Framework {
  private static final String DIRECT_REPLY_TO = "amq.rabbitmq.reply-to";

  /** Answers each message with JSON that describes it, at its reply-to or else at `replyTo`. */
  public AutoCloseable serve(JsonNode options) throws Exception {
    var connection = Frameworks.connectionFactory(options).createConnection();
    var session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    var producer = session.createProducer(null);
    session.createConsumer(destination(session, options.get("from"))).setMessageListener(request -> {
      try {
        var reply = session.createTextMessage(Frameworks.JSON.writeValueAsString(describe(request)));
        reply.setJMSCorrelationID(request.getJMSCorrelationID() == null ? request.getJMSMessageID() : request.getJMSCorrelationID());
        reply.setStringProperty("contentType", "application/json");
        producer.send(request.getJMSReplyTo() == null ? destination(session, options.get("replyTo")) : request.getJMSReplyTo(), reply);
      } catch (JMSException error) {
        error.printStackTrace();
      }
    });
    connection.start();
    return connection;
  }

  /** Sends a message and, given `replyTo` or `replyAt`, describes the reply. Only the first is named in the request. */
  public Object call(JsonNode options) throws Exception {
    try (var connection = Frameworks.connectionFactory(options).createConnection()) {
      connection.start();
      var session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
      var request = messageOf(session, options);
      var awaited = options.has("replyTo") ? options.get("replyTo") : options.get("replyAt");
      var replyTo = awaited == null ? null : destination(session, awaited);
      var replies = new java.util.concurrent.CompletableFuture<Message>();
      if (replyTo != null) session.createConsumer(replyTo).setMessageListener(replies::complete);
      if (options.has("replyTo")) request.setJMSReplyTo(replyTo);
      session.createProducer(destination(session, options.get("to"))).send(request);
      var outcome = new HashMap<String, Object>(Map.of("messageId", request.getJMSMessageID()));
      if (replyTo != null) outcome.put("reply", describe(replies.get(20, java.util.concurrent.TimeUnit.SECONDS)));
      return outcome;
    }
  }

  private static Destination destination(Session session, JsonNode place) throws JMSException {
    if (Frameworks.flag(place, "temporary")) return session.createTemporaryQueue();
    if (Frameworks.flag(place, "direct")) return new RMQDestination(DIRECT_REPLY_TO, "", DIRECT_REPLY_TO, DIRECT_REPLY_TO);
    if (place.has("topic")) return session.createTopic(Frameworks.text(place, "topic"));
    String queue = Frameworks.text(place, "queue");
    if (place.has("arguments")) {
      var arguments = Frameworks.JSON.treeToValue(place.get("arguments"), new tools.jackson.core.type.TypeReference<Map<String, Object>>() {});
      return new RMQDestination(queue, true, false, Frameworks.flag(place, "immutable") ? Map.copyOf(arguments) : arguments);
    }
    if (!Frameworks.flag(place, "amqp")) return session.createQueue(queue);
    return new RMQDestination(queue, place.path("exchange").asString(""), place.path("routingKey").asString(queue), queue);
  }

  private static Message messageOf(Session session, JsonNode options) throws JMSException {
    Message message = session.createTextMessage(Frameworks.text(options, "text"));
    if (options.has("bytes")) {
      var bytes = session.createBytesMessage();
      bytes.writeBytes(options.get("bytes").binaryValue());
      message = bytes;
    } else if (options.has("map")) {
      var map = session.createMapMessage();
      for (var entry : options.get("map").properties()) map.setObject(entry.getKey(), valueOf(entry.getValue()));
      message = map;
    } else if (options.has("stream")) {
      var stream = session.createStreamMessage();
      for (var value : options.get("stream")) stream.writeObject(valueOf(value));
      message = stream;
    } else if (options.has("object")) {
      message = session.createObjectMessage(new ArrayList<>(java.util.List.of(Frameworks.text(options, "object"))));
    }
    for (var entry : options.path("properties").properties()) message.setObjectProperty(entry.getKey(), valueOf(entry.getValue()));
    if (options.has("correlationId")) message.setJMSCorrelationID(Frameworks.text(options, "correlationId"));
    if (options.has("type")) message.setJMSType(Frameworks.text(options, "type"));
    return message;
  }

  /** `{ long: "1" }` keeps digits that JavaScript would round. */
  private static Object valueOf(JsonNode value) {
    return value.has("long") ? Long.valueOf(Frameworks.text(value, "long")) : Frameworks.JSON.treeToValue(value, Object.class);
  }

  private static Map<String, Object> describe(Message message) throws JMSException {
    var seen = new HashMap<String, Object>();
    if (message instanceof TextMessage text) seen.put("text", text.getText());
    if (message instanceof BytesMessage bytes) {
      byte[] body = new byte[(int) bytes.getBodyLength()];
      bytes.readBytes(body);
      seen.put("bytes", body);
    }
    if (message instanceof MapMessage map) seen.put("map", map.getBody(Map.class));
    if (message instanceof ObjectMessage object) seen.put("object", object.getObject());
    var properties = new TreeMap<String, String>();
    for (Object name : Collections.list((java.util.Enumeration<?>) message.getPropertyNames())) {
      Object value = message.getObjectProperty((String) name);
      properties.put((String) name, value instanceof String text ? text : value.getClass().getSimpleName() + " " + value);
    }
    seen.put("properties", properties);
    seen.put("messageId", message.getJMSMessageID());
    seen.put("correlationId", message.getJMSCorrelationID());
    seen.put("type", message.getJMSType());
    seen.put("priority", message.getJMSPriority());
    seen.put("persistent", message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT);
    seen.put("destination", ((RMQDestination) message.getJMSDestination()).getDestinationName());
    return seen;
  }
}
