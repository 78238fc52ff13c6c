tests:
  - name: an order is priced, and keeps its long id
    request: { http: POST /orders, file: order.json }
    expect:
      includes: { total: 16, lines: [{ price: 4.5 }, { price: 7 }] }
      matches: '"id":12345678901234567890'

  - name: what is not for sale is refused
    request: { http: POST /orders, body: { id: 1, lines: [{ sku: gin, count: 1 }] } }
    expect: { status: 400, includes: gin is not for sale }

  - name: the old system gets its XML
    request: { http: POST /legacy, file: order.json, headers: { Channel: shop } }
    expect:
      body: |
        <ORDER CHANNEL="shop" NO="12345678901234567890">
          <POS QTY="2">tea</POS>
          <POS QTY="1">cup</POS>
        </ORDER>

  - name: the lines are exported as CSV
    request: { http: POST /export, file: order.json }
    expect:
      body: |
        sku,count
        tea,2
        cup,1
