# A slow service behind a queue. Callers may wait, come back later, or retry with a key: see docs/async.md.
brokers:
  default:
    url: '${BROKER_URL:-memory:}'

proxies:
  reports:
    from: { http: /reports, methods: POST }
    to: { queue: Reports }
    timeout: 5m
    results: { keepFor: 10m }

  report-service:
    from: { queue: Reports }
    to:
      http: ${REPORT_SERVICE:-http://127.0.0.1:9001}
    timeout: 5m
