# Replyway with ActiveMQ, RabbitMQ and the sample service. Only Replyway's port is published, on loopback.
# To reload: docker compose exec replyway sh -c 'kill -HUP 1'
# `docker compose kill -s HUP` would mark the container as stopped by hand, which turns off its restart policy.
services:
  replyway:
    build: .
    ports: ['127.0.0.1:8280:8280']
    volumes: ['./samples/compose/replyway.yaml:/etc/replyway/replyway.yaml:ro']
    environment:
      ACTIVEMQ_URL: tcp://activemq:61616
      RABBITMQ_URL: amqp://sample:sample@rabbitmq:5672
      QUOTE_SERVICE: http://quotes:9000/services/SimpleStockQuoteService
    restart: unless-stopped
    stop_grace_period: 35s
    depends_on: [activemq, rabbitmq, quotes]

  quotes:
    build: .
    command: [node, samples/stock-quote/over-http.js]
    environment: { HOST: 0.0.0.0 }
    healthcheck: { disable: true }
    init: true

  activemq:
    image: apache/activemq-classic:latest

  rabbitmq:
    image: rabbitmq:4
    environment: { RABBITMQ_DEFAULT_USER: sample, RABBITMQ_DEFAULT_PASS: sample }
