# What compose.yaml runs: HTTP, then ActiveMQ, then RabbitMQ, then the stock quote service, and back.
http:
  host: ${REPLYWAY_HOST:-127.0.0.1}

brokers:
  activemq:
    url: ${ACTIVEMQ_URL:-tcp://localhost:61616}
  rabbitmq:
    url: ${RABBITMQ_URL:-amqp://localhost:5672}

proxies:
  http-to-activemq:
    from: { http: /services/StockQuoteProxy }
    to: { queue: Quotes, broker: activemq }

  activemq-to-rabbitmq:
    from: { queue: Quotes, broker: activemq }
    to: { queue: Quotes, broker: rabbitmq }

  rabbitmq-to-http:
    from: { queue: Quotes, broker: rabbitmq }
    to:
      http: ${QUOTE_SERVICE:-http://127.0.0.1:9000/services/SimpleStockQuoteService}
