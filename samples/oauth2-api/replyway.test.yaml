env: { API_URL: 'https://api.example.com', TOKEN_URL: 'https://login.example.com/token', CLIENT_SECRET: any }
tests:
  - name: the customer's region chooses the backend, and is looked up once
    request: { http: GET /customers/7/orders?status=open }
    stubs:
      - { http: GET /customers/7, reply: { body: { region: eu } }, received: 1 }
      - http: GET /eu/orders
        reply: { body: [] }
        received:
          - { url: '/eu/orders?id=7&status=open', headers: { Authorization: Bearer test-token } }
          - { url: '/eu/orders?id=7&status=closed' }
    expect: { body: [] }
    then:
      - request: { http: GET /customers/7/orders?status=closed }

  - name: without a token nothing is called
    request: { http: GET /customers/7/orders }
    stubs:
      - { http: 'https://login.example.com/token', reply: { status: 401 } }
      - { http: 'https://api.example.com/*', received: 0 }
    expect: { status: 502, fault: unreachable }
