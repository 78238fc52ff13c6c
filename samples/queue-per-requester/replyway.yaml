# Each instance has a reply queue of its own, so the broker needs no selectors. Give each its own INSTANCE.
brokers:
  default:
    url: ${BROKER_URL:-tcp://localhost:61616}

proxies:
  maths:
    from: { http: /maths, methods: POST }
    to:
      queue: MATHS.REQUEST
      reply:
        queue: MATHS.REPLY.${INSTANCE:-1}
        exclusive: true
