env: { INSTANCE: 2 }
tests:
  - name: a sum is answered on the instance's own queue
    request: { http: POST /maths, body: 6 * 7 }
    stubs: [{ queue: MATHS.REQUEST, received: { body: 6 * 7 }, reply: { body: '42' } }]
    expect: { body: '42' }
