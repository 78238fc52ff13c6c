// Makes a Message of the start of a backend's error response, to show to operators.
import { waitAtMost } from '../../../proxy/durations.js';
import type { BodyStart } from '../../../proxy/error-replies.js';
import type { Message } from '../../../proxy/message.js';
import { headerIn, readHeaders } from '../headers.js';

/** The head of a backend's error response, and the start of its body. */
export interface ErrorStart {
  readonly status: number;
  readonly rawHeaders: string[];
  readonly excerpt: BodyStart;
}

/** How long the report of a failure waits for the error's text. The caller gets the response meanwhile. */
const LONGEST_WAIT_FOR_TEXT = 500;

export function replyFrom({ status, rawHeaders }: Omit<ErrorStart, 'excerpt'>, { body }: BodyStart): Message {
  const headers = readHeaders(rawHeaders, (name) => name !== 'content-encoding');
  return { body, kind: 'bytes', contentType: headerIn(rawHeaders, 'content-type'), headers, status };
}

/** The start of an error that is being streamed to its caller. `whole` settles at its end. */
export async function streamedError(error: ErrorStart, whole: Promise<void>): Promise<Message> {
  await waitAtMost(LONGEST_WAIT_FOR_TEXT, Promise.race([error.excerpt.full, whole.catch(() => undefined)]));
  return replyFrom(error, error.excerpt);
}
