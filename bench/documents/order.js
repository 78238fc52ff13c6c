export default ({ body: { id, line } }) => ({
  id,
  lines: line.map(({ sku, price, count }) => ({ code: sku, amount: price * count })),
});
