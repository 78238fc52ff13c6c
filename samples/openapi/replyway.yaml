# A REST API made from an OpenAPI document. New orders go onto a queue, and a second proxy stands in for their service.
brokers:
  default: { url: '${BROKER_URL:-memory://}' }

proxies:
  shop:
    from:
      openapi: orders.yaml
      cors: { origins: '*' }
      rateLimit: { requests: 100, per: 1s }
    operations:
      placeOrder:
        to: { queue: Orders }
      getOrder:
        request:
          - payload: '{"id": {{ $path.id }}, "state": "open"}'
      GET /orders:
        request:
          - payload: '[{"id": 7, "state": "open"}]'

  order-service:
    from: { queue: Orders }
    request:
      - payload: '{"id": 7, "state": "open"}'
      - set: { status: 201 }
      - setHeader: { Location: /v1/orders/7 }
