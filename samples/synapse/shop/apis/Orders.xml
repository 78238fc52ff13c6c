<?xml version="1.0" encoding="UTF-8"?>
<!-- replyway run samples/synapse/shop (add the broker option with "memory:" to try it with no broker)
     curl localhost:8290/orders -H 'Content-Type: application/json' -d '{"item":"tea","count":2}' -->
<api xmlns="http://ws.apache.org/ns/synapse" name="Orders" context="/orders">
  <resource methods="POST" faultSequence="explain">
    <inSequence>
      <filter xpath="json-eval($.count) &gt; 0">
        <then>
          <payloadFactory media-type="xml">
            <format key="order"/>
            <args>
              <arg evaluator="json" expression="$.item"/>
              <arg evaluator="json" expression="$.count"/>
            </args>
          </payloadFactory>
          <property name="OUT_ONLY" value="true"/>
          <send>
            <endpoint key="warehouse"/>
          </send>
        </then>
        <else>
          <payloadFactory media-type="json">
            <format>{"error": "count must be at least 1"}</format>
          </payloadFactory>
          <property name="HTTP_SC" value="422" scope="axis2"/>
          <respond/>
        </else>
      </filter>
    </inSequence>
  </resource>
</api>
