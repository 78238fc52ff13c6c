// The connection to a Java peer, which takes commands and gives answers and messages as lines of JSON.
import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';

class JavaClient {
  /** What went wrong in listeners, which no caller awaits. */
  errors = [];
  #socket;
  #ids = 0;
  #answers = new Map();
  #listeners = new Map();

  constructor(socket) {
    this.#socket = socket.setNoDelay(true).on('error', (error) => this.errors.push(error));
    createInterface(socket)
      .on('error', () => undefined)
      .on('line', (line) => this.#receive(JSON.parse(line)));
    socket.on('close', () => this.#answers.forEach((answer) => answer({ error: 'the Java client has gone' })));
  }

  #receive(event) {
    const { listener, message, error, id } = event;
    if (listener === undefined) this.#answers.get(id)(event);
    else if (error) this.errors.push(new Error(error));
    else this.#listeners.get(listener)?.(message);
  }

  ask(command, id = ++this.#ids) {
    this.#socket.write(`${JSON.stringify({ ...command, id })}\n`);
    return new Promise((resolve, reject) =>
      this.#answers.set(id, ({ result, error }) => {
        this.#answers.delete(id);
        if (error) reject(new Error(error));
        else resolve(result);
      }),
    );
  }

  /** Runs a command that goes on until it is stopped, and resolves with the function that stops it. */
  async start(command, onMessage) {
    const listener = ++this.#ids;
    this.#listeners.set(listener, onMessage);
    await this.ask(command, listener);
    return () => this.ask({ do: 'stop', listener });
  }

  async close() {
    if (!this.#socket.closed) await new Promise((resolve) => this.#socket.end().on('close', resolve));
  }
}

export async function connectToJava(port) {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  return new JavaClient(socket);
}
