<?xml version="1.0" encoding="UTF-8"?>
<sequence xmlns="http://ws.apache.org/ns/synapse" name="explain">
  <payloadFactory media-type="json">
    <format>{"error": "$1"}</format>
    <args>
      <arg expression="$ctx:ERROR_MESSAGE"/>
    </args>
  </payloadFactory>
  <property name="HTTP_SC" value="500" scope="axis2"/>
  <respond/>
</sequence>
