<?xml version="1.0" encoding="UTF-8"?>
<inboundEndpoint xmlns="http://ws.apache.org/ns/synapse" name="Picking" protocol="jms" sequence="pick">
  <parameters>
    <parameter name="sequential">true</parameter>
    <parameter name="transport.jms.ConnectionFactory">shop</parameter>
    <parameter name="transport.jms.Destination">orders</parameter>
  </parameters>
</inboundEndpoint>
