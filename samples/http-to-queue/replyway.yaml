# An HTTP client calls a service that listens on a queue.
brokers:
  default:
    url: ${BROKER_URL:-tcp://localhost:61616}

proxies:
  quotes:
    from: { http: /services/StockQuoteProxy }
    to: { queue: SimpleStockQuoteService }
    timeout: 10s
