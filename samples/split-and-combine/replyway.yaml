# Prices each line of an order, asking two services at once for each. It needs no broker.
#
#   replyway run samples/split-and-combine/replyway.yaml
#   curl localhost:8280/orders --json '{ "lines": [{ "sku": "tea" }, { "sku": "cup" }] }'
brokers:
  default: { url: 'memory:' }

proxies:
  orders:
    from: { http: /orders }
    request:
      - forEach: $.lines
        concurrency: 8
        steps:
          - parallel:
              stock: [{ call: { queue: Stock } }]
              price: [{ call: { queue: Prices } }]
          - payload: '{ "sku": {{ $.sku }}, "left": {{ $var.stock.left }}, "price": {{ $var.price.amount }} }'

  # With no target, these two are mocks of the services.
  stock:
    from: { queue: Stock }
    request:
      - payload: '{ "left": 12 }'
  prices:
    from: { queue: Prices }
    request:
      - payload: '{ "amount": 4.50 }'
