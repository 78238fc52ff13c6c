// What a look-up or a tap sends. Its target is not the one that the caller addressed.
import { emptyRecord, type Headers, type HeaderValue, type Message } from '../../../proxy/message.js';

export const isCondition = (lowerCaseName: string): boolean =>
  /^if-(match|none-match|(un)?modified-since)$/.test(lowerCaseName);

/** `isWithheld` is asked with each header's name in lower case. */
export function withoutHeaders(headers: Headers, isWithheld: (name: string) => boolean): Headers {
  const kept = emptyRecord<HeaderValue>();
  for (const [name, value] of Object.entries(headers)) if (!isWithheld(name.toLowerCase())) kept[name] = value;
  return kept;
}

/** The message without the caller's sub-path and query, and without some of its headers. */
export function forSideCall(message: Message, isWithheld: (name: string) => boolean): Message {
  return {
    ...message,
    headers: withoutHeaders(message.headers, isWithheld),
    http: message.http && { ...message.http, subPath: '', query: '' },
  };
}
