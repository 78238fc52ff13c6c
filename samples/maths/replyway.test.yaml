tests:
  - name: a sum is answered
    request: { http: POST /maths, body: 6 * 7 }
    stubs: [{ queue: MATHS.REQUEST, received: { body: 6 * 7, kind: text }, reply: { body: '42' } }]
    expect: { body: '42' }

  - name: only POST is served
    request: { http: GET /maths }
    expect: { status: 405 }
