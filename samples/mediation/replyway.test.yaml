tests:
  - name: a quote is asked for in SOAP, and given in JSON
    request: { http: GET /quotes/ACME }
    expect:
      body: { symbol: ACME, price: 42.5 }

  - name: the service gets the symbol and the action
    request: { http: GET /quotes/TEA }
    stubs:
      - queue: Quotes
        received:
          headers: { SOAPAction: '"urn:getQuote"' }
          values: { '/soap11:Envelope/soap11:Body/q:getQuote/q:symbol': TEA }
        reply:
          body: <r xmlns="urn:example:quotes"><symbol>TEA</symbol><price>3</price></r>
    expect:
      values: { $.price: 3 }

  - name: a symbol that is not listed gives 404
    request: { http: GET /quotes/NONE }
    expect: { status: 404, includes: NONE is not listed }

  - name: a malformed symbol is refused
    request: { http: GET /quotes/acme }
    expect: { status: 400 }

  - name: the WSDL has the proxy's address
    request: { http: GET /services/Quotes?wsdl }
    expect: { includes: 'location="http://localhost:8280/services/Quotes"' }
