tests:
  - name: each run asks for the stock report
    request: { schedule: tick }
    stubs: [{ queue: Reports, received: { body: { report: stock } } }]

  - name: the report is made
    request: { schedule: tick }
    expect: { logs: making the stock report }
