<?xml version="1.0" encoding="UTF-8"?>
<sequence xmlns="http://ws.apache.org/ns/synapse" xmlns:shop="urn:example:shop" name="pick">
  <log level="custom">
    <property name="pick" expression="concat(//shop:order/@count, ' × ', //shop:order)"/>
  </log>
</sequence>
