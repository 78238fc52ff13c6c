# A JMS client calls a service that listens on another queue. Each side may name a broker of its own.
brokers:
  default:
    url: ${BROKER_URL:-tcp://localhost:61616}

proxies:
  quotes:
    from: { queue: QuoteRequests, concurrency: 16 }
    to: { queue: SimpleStockQuoteService }
