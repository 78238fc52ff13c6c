tests:
  - name: a call crosses both brokers
    request: { http: POST /services/StockQuoteProxy, file: ../stock-quote/getQuote.xml }
    stubs:
      - http: POST /services/SimpleStockQuoteService
        received: { file: ../stock-quote/getQuote.xml }
        reply: { body: <last>12.50</last> }
    expect: { body: <last>12.50</last> }

  - name: the caller is told when RabbitMQ is down
    request: { http: POST /services/StockQuoteProxy, file: ../stock-quote/getQuote.xml }
    stubs: [{ queue: Quotes, broker: rabbitmq, fault: unreachable }]
    expect: { status: 500, includes: rabbitmq }
