tests:
  - name: an order goes to the warehouse as XML
    request: { http: POST /orders, body: { item: tea, count: 2 } }
    stubs:
      - queue: shop.orders
        received: { body: '<order xmlns="urn:example:shop" count="2">tea</order>' }
    expect: { status: 202 }

  - name: the warehouse picks it
    request: { http: POST /orders, body: { item: tea, count: 2 } }
    expect: { logs: 2 × tea }

  - name: the caller is told when the broker is down
    request: { http: POST /orders, body: { item: tea, count: 2 } }
    stubs: [{ queue: shop.orders, fault: unreachable }]
    expect: { status: 500, includes: not connected }
