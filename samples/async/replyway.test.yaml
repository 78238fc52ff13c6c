tests:
  - name: a caller may wait for the report
    request: { http: POST /reports, body: sales }
    stubs: [{ http: 'POST http://127.0.0.1:9001', received: { body: sales }, reply: { body: up } }]
    expect: { body: up }

  - name: a caller may come back later
    request: { http: POST /reports, body: sales, headers: { Prefer: respond-async } }
    stubs: [{ queue: Reports, delay: 20ms, received: { persistent: true } }]
    expect: { status: 202 }

  - name: a retry with the same key makes no second report
    request: &keyed { http: POST /reports, body: sales, headers: { Idempotency-Key: one } }
    stubs: [{ queue: Reports, reply: { body: up }, received: 1 }]
    then:
      - { request: *keyed, expect: { body: up } }
