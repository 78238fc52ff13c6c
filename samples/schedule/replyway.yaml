# Puts a message on a queue every five minutes, and a second proxy logs it. Try EVERY=2s.
brokers:
  default: { url: '${BROKER_URL:-memory://}' }
proxies:
  tick:
    from:
      schedule: ${EVERY:-*/5 * * * *}
      body: '{ "report": "stock" }'
      contentType: application/json
    to: { queue: Reports, oneWay: true }
  reports:
    from: { queue: Reports }
    request:
      - log: 'making the {{ $.report }} report'
      - drop
