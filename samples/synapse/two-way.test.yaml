tests:
  - name: a JMS client calls an HTTP service
    request: { queue: RatesOverJms, body: <rates/> }
    stubs:
      - http: POST http://localhost:9000/rates
        received: { headers: { Content-Type: application/xml } }
        reply: { body: <rate>1.1</rate> }
    expect: { body: <rate>1.1</rate> }

  - name: an HTTP client calls a service on a queue, and gets none of its properties
    request: { http: POST /services/Ledger, body: <balance/> }
    stubs:
      - queue: LedgerService
        received: { headers: { mimeType: application/xml } }
        reply: { body: <sum>3</sum>, headers: { internal: yes } }
    expect: { body: <sum>3</sum>, headers: { internal: null } }

  - name: a JMS client calls a service on another queue
    request: { queue: LedgerOverJms, body: <balance/> }
    stubs: [{ queue: LedgerService, reply: { body: <sum>3</sum> } }]
    expect: { body: <sum>3</sum> }
