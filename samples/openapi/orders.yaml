openapi: 3.1.0
info: { title: Orders, version: '1' }
servers:
  - url: https://orders.example.com/v1
paths:
  /orders:
    get:
      parameters:
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100 } }
      responses:
        '200': { description: The newest orders }
    post:
      operationId: placeOrder
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: schemas/order.yaml }
      responses:
        '201': { description: The order has been placed }
  /orders/{id}:
    get:
      operationId: getOrder
      parameters:
        - { name: id, in: path, required: true, schema: { type: integer } }
      responses:
        '200': { description: The order }
