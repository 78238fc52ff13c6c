# One request goes to every shop. The caller gets three prices, or those that came within the timeout.
brokers:
  default:
    url: ${BROKER_URL:-tcp://localhost:61616}

proxies:
  prices:
    from: { http: /prices, methods: POST }
    to: { topic: Prices, reply: { count: 3 } }
    timeout: 5s
