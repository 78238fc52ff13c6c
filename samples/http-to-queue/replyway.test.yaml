tests:
  - name: the request goes onto the queue with its action, and the reply comes back
    request:
      http: POST /services/StockQuoteProxy
      file: ../stock-quote/getQuote.xml
      headers: { SOAPAction: 'urn:getQuote' }
    stubs:
      - queue: SimpleStockQuoteService
        received: { file: ../stock-quote/getQuote.xml, headers: { SOAPAction: 'urn:getQuote' } }
        reply: { body: <last>12.50</last> }
    expect: { body: <last>12.50</last> }

  - name: a silent service gives a SOAP fault
    request: { http: POST /services/StockQuoteProxy, file: ../stock-quote/getQuote.xml }
    stubs: [{ queue: SimpleStockQuoteService, fault: timeout }]
    expect: { fault: timeout, matches: '<faultstring>.*within 10 ?s' }
