/** Proxies and requests for tests of sending to a broker. */

/** A proxy from an HTTP path to a queue. */
export const front = (path, queue, to, more) => ({ from: { http: path }, to: { queue, ...to }, ...more });

/** Starts the request at once. */
export const post = (http, path, text) => http.post(path).type('text').send(text).then();

export const losses = (logs) => logs.filter(({ msg }) => msg.includes('lost the connection')).map(({ msg }) => msg);
