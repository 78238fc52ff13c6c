# Tells a service on a queue who called. The second proxy stands in for that service.
#   curl -u ann:secret -H 'caller: root' -d hello localhost:8280/whoami
brokers:
  default: { url: '${BROKER_URL:-memory://}' }
proxies:
  front:
    from:
      http: /whoami
      auth: { basic: { users: { ann: '${ANN_PASSWORD:-secret}' } } }
    request:
      - setHeader: { caller: '{{ $auth.user }}', callerAddress: '{{ $request.remoteAddress }}' }
    to: { queue: WhoAmI }
  service:
    from: { queue: WhoAmI }
    request:
      - payload: '{ "user": "{{ $header.caller }}", "address": "{{ $header.callerAddress }}" }'
