<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output omit-xml-declaration="yes"/>
  <xsl:template match="/order">
    <ack id="{@id}">
      <xsl:for-each select="line">
        <position code="{sku}" amount="{price * count}"/>
      </xsl:for-each>
    </ack>
  </xsl:template>
</xsl:stylesheet>
