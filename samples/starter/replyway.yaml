# yaml-language-server: $schema=../../config/replyway.schema.json
#
# A proxy takes requests from one place and hands them to another.
#   replyway run replyway.yaml --watch    serves this file, and reloads it when you save
#   replyway check replyway.yaml          reports mistakes, without connecting
#   replyway test                         runs replyway.test.yaml, with no broker or backend
#   curl localhost:8280/orders --json '{ "item": "tea" }'

http:
  # Only this machine can call. Use 0.0.0.0 in a container, and give each proxy "auth".
  host: 127.0.0.1
  port: 8280

brokers:
  default:
    # ${NAME:-fallback} reads the environment. The fallback here is a broker inside the process, which
    # keeps nothing over a restart. For ActiveMQ, set BROKER_URL=tcp://localhost:61616.
    url: ${BROKER_URL:-memory://}
    # username: replyway
    # password: ${file:/run/secrets/broker-password}

# What every proxy has unless it says otherwise.
defaults:
  timeout: 10s

# As this file grows, move proxies to files of their own.
# include: [proxies/*.yaml]

proxies:
  # Puts each HTTP request on a queue, and answers with the reply that comes back.
  orders:
    from:
      http: /orders
      methods: POST
      # auth: { apiKey: { keys: '${API_KEY}' } }
    # Steps run in order, before the request goes on.
    request:
      - if: $.item
        else:
          - fail: an order needs an item
    to: { queue: Orders }

  # Stands in for your service. Remove it once the real one consumes the queue, or replace
  # its steps with "to: { http: https://orders.example.com }" to reach a service over HTTP.
  order-service:
    from: { queue: Orders }
    request:
      - payload: '{ "item": {{ $.item }}, "state": "accepted" }'
