import java.util.*;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.resource.*;
import tools.jackson.databind.JsonNode;

/** What tests ask of the cluster as its administrator. */
final class Cluster {
  private final Admin admin;

  Cluster(String brokers) {
    admin = Admin.create(Map.of("bootstrap.servers", brokers));
  }

  Object run(JsonNode command) throws Exception {
    String topic = command.path("topic").asString("");
    switch (command.get("do").asString()) {
      case "declare" -> declare(topic, command);
      case "remove" -> admin.deleteTopics(List.of(topic)).all().get();
      case "grow" -> admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(command.get("partitions").asInt()))).all().get();
      case "trim" -> {
        var partition = new TopicPartition(topic, command.get("partition").asInt());
        admin.deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(command.get("offset").asLong()))).all().get();
      }
      case "move" -> {
        var partition = new TopicPartition(topic, command.get("partition").asInt());
        var replicas = new NewPartitionReassignment(List.of(command.get("node").asInt()));
        admin.alterPartitionReassignments(Map.of(partition, Optional.of(replicas))).all().get();
      }
      case "forbid" -> forbid(topic, command.get("user").asString());
      case "topics" -> { return admin.listTopics().names().get(); }
      case "partitions" -> { return partitions(topic); }
      case "configs" -> { return configs(topic); }
      case "group" -> { return group(command.get("group").asString(), topic); }
      default -> throw new IllegalArgumentException("no such command: " + command.get("do"));
    }
    return true;
  }

  private void declare(String topic, JsonNode command) throws Exception {
    var configs = new HashMap<String, String>();
    command.path("configs").properties().forEach(entry -> configs.put(entry.getKey(), entry.getValue().asString()));
    var wanted = new NewTopic(topic, Optional.of(command.path("partitions").asInt(1)), Optional.empty());
    try {
      admin.createTopics(List.of(wanted.configs(configs))).all().get();
    } catch (ExecutionException error) {
      if (!(error.getCause() instanceof TopicExistsException)) throw error;
    }
  }

  private void forbid(String topic, String user) throws Exception {
    var resource = new ResourcePattern(ResourceType.TOPIC, topic, PatternType.LITERAL);
    var entry = new AccessControlEntry("User:" + user, "*", AclOperation.ALL, AclPermissionType.DENY);
    admin.createAcls(List.of(new AclBinding(resource, entry))).all().get();
  }

  private List<Object> partitions(String topic) throws Exception {
    var partitions = new ArrayList<Object>();
    for (var info : admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions()) {
      var partition = new TopicPartition(topic, info.partition());
      long end = admin.listOffsets(Map.of(partition, OffsetSpec.latest())).partitionResult(partition).get().offset();
      partitions.add(Map.of("leader", info.leader().id(), "inSync", info.isr().stream().map(Node::id).toList(), "end", end));
    }
    return partitions;
  }

  private Map<String, String> configs(String topic) throws Exception {
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    var entries = admin.describeConfigs(List.of(resource)).all().get().get(resource).entries();
    return entries.stream().filter(entry -> entry.value() != null).collect(Collectors.toMap(ConfigEntry::name, ConfigEntry::value));
  }

  private Map<String, Object> group(String group, String topic) throws Exception {
    var committed = new TreeMap<Integer, Long>();
    admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get().forEach((partition, offset) -> {
      if (partition.topic().equals(topic) && offset != null) committed.put(partition.partition(), offset.offset());
    });
    var description = admin.describeConsumerGroups(List.of(group)).all().get().get(group);
    var members = description.members().stream()
        .map(member -> member.assignment().topicPartitions().stream().map(TopicPartition::partition).sorted().toList())
        .toList();
    return Map.of("state", description.groupState().toString(), "coordinator", description.coordinator().id(), "members", members, "committed", committed);
  }
}
