tests:
  - name: the service is told who logged in, whatever the caller claims
    request:
      http: POST /whoami
      headers: { Authorization: Basic YW5uOnNlY3JldA==, caller: root }
    expect:
      body: { user: ann, address: 127.0.0.1 }

  - name: a stranger reaches nothing
    request: { http: POST /whoami }
    stubs: [{ queue: WhoAmI, received: 0 }]
    expect: { status: 401 }
