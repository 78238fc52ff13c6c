import java.util.*;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import tools.jackson.databind.JsonNode;

/** Records to and from JSON. Keys, values and headers' values are Base64, or null. */
final class Records {
  static ProducerRecord<byte[], byte[]> build(String topic, JsonNode json) {
    Integer partition = json.has("partition") ? json.get("partition").asInt() : null;
    var record = new ProducerRecord<>(topic, partition, bytes(json.path("key")), bytes(json.path("value")));
    for (JsonNode header : json.path("headers")) record.headers().add(header.get(0).asString(), bytes(header.get(1)));
    return record;
  }

  static Map<String, Object> describe(ConsumerRecord<?, ?> record) {
    var headers = new ArrayList<Object>();
    for (Header header : record.headers()) headers.add(Arrays.asList(header.key(), header.value()));
    var json = new HashMap<String, Object>();
    json.put("topic", record.topic());
    json.put("partition", record.partition());
    json.put("offset", record.offset());
    json.put("timestamp", record.timestamp());
    json.put("key", record.key());
    json.put("value", record.value());
    json.put("headers", headers);
    return json;
  }

  private static byte[] bytes(JsonNode json) {
    return json.isString() ? Base64.getDecoder().decode(json.asString()) : null;
  }
}
