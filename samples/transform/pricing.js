const PRICES = new Map([
  ['tea', 4.5],
  ['cup', 7],
]);

/** @type {import('replyway').Script<{ lines: { sku: string, price?: number }[] }>} */
export default (message, context) => {
  for (const line of message.body.lines)
    line.price = PRICES.get(line.sku) ?? context.fail(`${line.sku} is not for sale`);
};
