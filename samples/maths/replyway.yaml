# Every instance shares the queue MATHS.REPLY, and takes only the replies to its own message ids.
brokers:
  default:
    url: ${BROKER_URL:-tcp://localhost:61616}

proxies:
  maths:
    from: { http: /maths, methods: POST }
    to:
      queue: MATHS.REQUEST
      reply: { queue: MATHS.REPLY, correlation: message-id }
