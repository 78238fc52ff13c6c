tests:
  - name: each line gets its own stock and price
    request: { http: POST /orders, body: { lines: [{ sku: tea }, { sku: cup }] } }
    stubs:
      - { queue: Stock, when: { includes: { sku: cup } }, reply: { body: { left: 0 } } }
    expect:
      body: [{ sku: tea, left: 12, price: 4.5 }, { sku: cup, left: 0, price: 4.5 }]

  - name: the order fails if a price does not come
    request: { http: POST /orders, body: { lines: [{ sku: tea }] } }
    stubs: [{ queue: Prices, fault: timeout }]
    expect: { status: 504 }
