type: object
required: [id, sku, count]
properties:
  id: { type: integer, readOnly: true }
  sku: { type: string }
  count: { type: integer, minimum: 1 }
