tests:
  - name: an order that fits its schema goes onto the queue
    request: { http: POST /v1/orders, body: { sku: tea, count: 2 } }
    expect: { status: 201, headers: { Location: /v1/orders/7 } }

  - name: a parameter out of range is refused
    request: { http: GET /v1/orders?limit=500 }
    expect: { status: 400, includes: limit }
