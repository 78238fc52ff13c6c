# yaml-language-server: $schema=../../config/replyway.test.schema.json
#
# Tests of replyway.yaml. Each sends a request through the real proxies, with stubs in the place of their targets.
# Run them with: replyway test

tests:
  - name: puts an order on the queue, and answers with the reply
    request:
      http: POST /orders
      body: { item: tea }
    stubs:
      - queue: Orders
        # What the queue must be sent, and what the stub answers.
        received: { body: { item: tea } }
        reply: { body: { id: 7 } }
    expect:
      status: 200
      body: { id: 7 }

  - name: refuses an order with no item, and sends nothing
    request:
      http: POST /orders
      body: { count: 2 }
    stubs:
      - { queue: Orders, received: 0 }
    expect:
      status: 400
      includes: an order needs an item

  # The test does not wait for the ten seconds to pass.
  - name: answers 504 when the service is silent
    request:
      http: POST /orders
      body: { item: tea }
    stubs:
      - { queue: Orders, fault: timeout }
    expect:
      status: 504
