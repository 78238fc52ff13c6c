<?xml version="1.0" encoding="UTF-8"?>
<localEntry xmlns="http://ws.apache.org/ns/synapse" key="order">
  <order xmlns="urn:example:shop" count="$2">$1</order>
</localEntry>
