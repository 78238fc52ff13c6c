tests:
  - name: the request keeps its properties, and the reply its requester's id
    request: { queue: QuoteRequests, body: IBM, headers: { desk: north }, correlationId: call-1 }
    stubs:
      - { queue: SimpleStockQuoteService, received: { body: IBM, headers: { desk: north } }, reply: { body: up } }
    expect: { body: up, correlationId: call-1 }
