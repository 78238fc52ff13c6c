/** Headers that describe one connection or one body's framing. They cross no hop. */
const HOP_BY_HOP = new Set([
  'connection',
  'content-length',
  'content-type',
  'expect',
  'host',
  'http2-settings',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
]);

const CREDENTIALS =
  /^(authorization|(set-)?cookie2?|(x-)?api-?key|x-(auth|access|csrf|xsrf|amz-security|forwarded-access)-token|x-(forwarded|original)-authorization)$/;

/**
 * Names the headers in which a backend's reply says the same as its request from a queue. Without it, they would be
 * taken for copies that a replier made.
 */
export const REPEATED_HEADERS = 'Replyway-Repeated';

export function isHopByHop(lowerCaseName: string): boolean {
  return HOP_BY_HOP.has(lowerCaseName);
}

/** Such a header may pass from HTTP to HTTP, but never goes onto a queue or into a log. */
export function isCredential(lowerCaseName: string): boolean {
  return CREDENTIALS.test(lowerCaseName);
}
