# A JMS client sends to StockQuoteProxy with a reply-to, and gets the answer of an HTTP service.
brokers:
  default:
    url: ${BROKER_URL:-tcp://localhost:61616}

proxies:
  quotes:
    from: { queue: StockQuoteProxy }
    to:
      http: ${QUOTE_SERVICE:-http://127.0.0.1:9000/services/SimpleStockQuoteService}
