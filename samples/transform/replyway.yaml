# Checks an order, prices it, and gives it in the shape that a back office wants. It needs no broker or backend:
#   curl localhost:8280/orders --json @samples/transform/order.json
proxies:
  orders:
    from: { http: /orders, methods: POST }
    request:
      - validate: order.schema.json
      - script: pricing.js
      - transform: '{ "total": $sum(lines.(price * count)) }'
        into: summary
      - enrich: { from: $var.summary.total, to: $.total }

  # The same order, as the XML of an old system.
  legacy:
    from: { http: /legacy, methods: POST }
    request:
      - xslt: to-legacy.xsl
        parameters: { channel: '{{ $header.Channel }}' }
      - validate: legacy.xsd

  # Its lines as CSV, and CSV as JSON.
  export:
    from: { http: /export, methods: POST }
    request:
      - transform: '[lines]'
      - convert: csv
  import:
    from: { http: /import, methods: POST }
    request:
      - convert: json
