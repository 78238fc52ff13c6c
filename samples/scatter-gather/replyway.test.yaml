tests:
  - name: the caller gets every shop's price
    request: { http: POST /prices, body: kettle }
    stubs: [{ topic: Prices, reply: [{ body: 'north: 20' }, { body: 'south: 22' }, { body: 'west: 19' }] }]
    expect:
      values: { '$.replies[2].body': 'west: 19' }

  - name: a shop that is late is left out
    request: { http: POST /prices, body: kettle }
    stubs: [{ topic: Prices, reply: [{ body: 'north: 20' }, { body: 'south: 22' }] }]
    expect:
      values: { '$.replies[1].body': 'south: 22', '$.replies[2]': null }
