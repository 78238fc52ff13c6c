<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output omit-xml-declaration="yes"/>
  <xsl:param name="channel" select="'web'"/>
  <xsl:template match="/jsonObject">
    <ORDER NO="{id}" CHANNEL="{$channel}">
      <xsl:for-each select="lines">
        <POS QTY="{count}"><xsl:value-of select="sku"/></POS>
      </xsl:for-each>
    </ORDER>
  </xsl:template>
</xsl:stylesheet>
