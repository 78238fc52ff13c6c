<?xml version="1.0" encoding="UTF-8"?>
<endpoint xmlns="http://ws.apache.org/ns/synapse" name="warehouse">
  <address uri="jms:/orders?transport.jms.ConnectionFactory=shop"/>
</endpoint>
