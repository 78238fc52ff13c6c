// The main file of a bare worker, which is a thread or a process.
import { parentPort } from 'node:worker_threads';

const title = process.argv.at(-1);
const library = title ? (await import('./cases.js')).CASES.find((one) => one.title === title).library : () => {};
const send = (answer) => (parentPort ? parentPort.postMessage(answer) : process.send(answer));

(parentPort ?? process).on('message', ({ buffer, byteOffset, length }) => {
  const result = library(Buffer.from(buffer, byteOffset, length));
  send(result instanceof Uint8Array ? result : 'done');
});
send('ready');
