# yaml-language-server: $schema=replyway.schema.json
# What `npm start` serves: a SOAP call crosses a queue to the sample stock quote service, and its reply comes back.
http:
  host: ${REPLYWAY_HOST:-127.0.0.1}
  port: 8280

brokers:
  default:
    # The in-process broker is not durable. For ActiveMQ, set BROKER_URL=tcp://localhost:61616.
    url: ${BROKER_URL:-memory:}

proxies:
  http-to-queue:
    from: { http: /services/StockQuoteProxy }
    to: { queue: SimpleStockQuoteService }

  queue-to-http:
    from: { queue: SimpleStockQuoteService }
    to:
      http: ${QUOTE_SERVICE:-http://127.0.0.1:9000/services/SimpleStockQuoteService}
