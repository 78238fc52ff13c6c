# An HTTP client calls a service that listens on a queue.
brokers:
  default:
    url: ${BROKER_URL:-stomp://localhost:61613}

proxies:
  quotes:
    from: { http: /services/StockQuoteProxy }
    to: { queue: SimpleStockQuoteService }
    timeout: 10s
