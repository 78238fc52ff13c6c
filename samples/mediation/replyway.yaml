# A SOAP service on a queue, offered as JSON and as SOAP with a WSDL. It needs no broker.
#
#   replyway run samples/mediation/replyway.yaml
#   curl localhost:8280/quotes/ACME
#   curl 'localhost:8280/services/Quotes?wsdl'
brokers:
  default: { url: 'memory:' }

xpath:
  namespaces: { q: 'urn:example:quotes' }

proxies:
  json:
    from: { http: '/quotes/{symbol}', methods: GET }
    request:
      - if: $path.symbol
        matches: '[A-Z]{1,5}'
        else:
          - fail: a symbol is one to five capital letters
      - payload: <getQuote xmlns="urn:example:quotes"><symbol>{{ $path.symbol }}</symbol></getQuote>
      - convert: soap11
      - set: { soapAction: 'urn:getQuote' }
    to: { queue: Quotes }
    response:
      - if: $body/soap11:Fault
        then:
          - fail: '{{ //faultstring }}'
            kind: not-found
      - payload: '{ "symbol": "{{ //q:symbol }}", "price": {{ //q:price }} }'

  soap:
    from: { http: /services/Quotes }
    to: { queue: Quotes }
    wsdl: wsdl/quotes.wsdl

  # With no target, this proxy is a mock of the service.
  service:
    from: { queue: Quotes }
    request:
      - switch: //q:symbol
        cases:
          - equals: ACME
            then:
              - setVariable: { price: 42.5 }
        default:
          - soapFault: '{{ //q:symbol }} is not listed'
            code: Client
          - respond
      - payload: |
          <getQuoteResponse xmlns="urn:example:quotes">
            <symbol>{{ //q:symbol }}</symbol>
            <price>{{ $var.price }}</price>
          </getQuoteResponse>
        keepEnvelope: true
