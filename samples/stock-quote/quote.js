import { createHash } from 'node:crypto';

const envelope = (body) =>
  `<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/"><soap:Body>${body}</soap:Body></soap:Envelope>`;

/** A made-up price that depends on the text alone. */
export const priceOf = (text) => (10 + createHash('sha256').update(text).digest().readUInt16BE() / 100).toFixed(2);

/** Answers a SOAP getQuote. The symbol is copied as it was written, so it is still escaped. */
export function answerGetQuote(request) {
  const symbol = /<(?:\w+:)?symbol(?:\s[^<>]*)?>([^<>]+)</.exec(request)?.[1].trim();
  if (!symbol) {
    const fault = '<faultcode>soap:Client</faultcode><faultstring>The request has no symbol</faultstring>';
    return { status: 500, xml: envelope(`<soap:Fault>${fault}</soap:Fault>`) };
  }
  const quote = `<return><symbol>${symbol}</symbol><last>${priceOf(symbol)}</last></return>`;
  return {
    status: 200,
    xml: envelope(`<getQuoteResponse xmlns="http://services.samples">${quote}</getQuoteResponse>`),
  };
}
