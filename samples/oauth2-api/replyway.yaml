# Calls an API that wants an OAuth2 token. The customer's region is looked up once in five minutes, and chooses the backend.
#   curl localhost:8280/customers/7/orders?status=open
proxies:
  orders:
    from: { http: '/customers/{id}/orders', methods: GET }
    request:
      - call:
          http: ${API_URL}/customers/{id}
          auth: &login
            oauth2:
              tokenUrl: ${TOKEN_URL}
              clientId: replyway
              clientSecret: ${CLIENT_SECRET}
              scope: orders.read
        into: customer
        cache: { for: 5m, ignoreHeaders: ['*'] }
      - setVariable: { region: '{{ $var.customer.region }}', status: '{{ $query.status }}' }
    to:
      choose: region
      among:
        eu: { http: '${API_URL}/eu/orders{?id,status}', auth: *login }
        us: { http: '${API_URL}/us/orders{?id,status}', auth: *login }
