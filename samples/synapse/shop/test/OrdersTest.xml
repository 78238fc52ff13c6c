<?xml version="1.0" encoding="UTF-8"?>
<!-- A suite in WSO2's own format: replyway test samples/synapse/shop -->
<unit-test>
  <artifacts>
    <test-artifact>
      <artifact>apis/Orders.xml</artifact>
    </test-artifact>
    <supportive-artifacts>
      <artifact>endpoints/warehouse.xml</artifact>
      <artifact>local-entries/order.xml</artifact>
      <artifact>sequences/explain.xml</artifact>
    </supportive-artifacts>
  </artifacts>
  <test-cases>
    <test-case name="an order for nothing is refused">
      <input>
        <request-path>/</request-path>
        <request-method>POST</request-method>
        <payload>{"item": "tea", "count": 0}</payload>
        <properties>
          <property name="Content-Type" scope="transport" value="application/json"/>
        </properties>
      </input>
      <assertions>
        <assertEquals>
          <actual>$statusCode</actual>
          <expected>422</expected>
          <message>the order was not refused</message>
        </assertEquals>
      </assertions>
    </test-case>
  </test-cases>
</unit-test>
