<?xml version="1.0" encoding="UTF-8"?>
<!-- Request and reply in three directions, on an ActiveMQ at localhost.
     replyway run samples/synapse/two-way.xml -->
<definitions xmlns="http://ws.apache.org/ns/synapse">
  <!-- A JMS client calls an HTTP service. -->
  <proxy name="RatesOverJms" transports="jms">
    <target>
      <endpoint>
        <address uri="http://localhost:9000/rates"/>
      </endpoint>
      <outSequence>
        <send/>
      </outSequence>
    </target>
    <parameter name="transport.jms.ContentType">
      <rules>
        <jmsProperty>mimeType</jmsProperty>
        <default>application/xml</default>
      </rules>
    </parameter>
  </proxy>

  <!-- An HTTP client calls a service on a queue. -->
  <proxy name="Ledger" transports="http">
    <target endpoint="ledger">
      <inSequence>
        <property name="transport.jms.ContentTypeProperty" value="mimeType" scope="axis2"/>
      </inSequence>
      <outSequence>
        <property name="TRANSPORT_HEADERS" action="remove" scope="axis2"/>
        <send/>
      </outSequence>
    </target>
  </proxy>

  <!-- A JMS client calls a service on another queue. -->
  <proxy name="LedgerOverJms" transports="jms">
    <target endpoint="ledger"/>
  </proxy>

  <endpoint name="ledger">
    <address uri="jms:/LedgerService?java.naming.provider.url=tcp://localhost:61616&amp;transport.jms.DestinationType=queue"/>
  </endpoint>
</definitions>
