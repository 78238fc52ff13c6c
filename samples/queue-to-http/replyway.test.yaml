tests:
  - name: a requester gets the service's answer
    request: { queue: StockQuoteProxy, file: ../stock-quote/getQuote.xml, correlationId: call-1 }
    stubs:
      - http: POST /services/SimpleStockQuoteService
        received: { file: ../stock-quote/getQuote.xml, headers: { Content-Type: text/xml } }
        reply: { body: <last>12.50</last> }
    expect: { body: <last>12.50</last>, correlationId: call-1 }

  - name: a one-way message waits while the service is down
    request: { queue: StockQuoteProxy, oneWay: true, body: <ping/> }
    stubs: [{ http: '*', fault: unreachable }]
    expect: { outcome: waiting }

  - name: a one-way message that the service refuses becomes a dead letter
    request: { queue: StockQuoteProxy, oneWay: true, body: <ping/> }
    stubs: [{ http: '*', reply: { status: 400 }, received: 1 }]
    expect: { outcome: dead-letter, fault: refused }
