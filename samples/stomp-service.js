import { text } from 'node:stream/consumers';
import stompit from 'stompit';

/** A small ActiveMQ service that knows nothing of Replyway. It answers each request with `answer(text)`. */
export function serveOverStomp(destination, answer) {
  const { hostname: host, port } = new URL(process.env.BROKER_URL ?? 'stomp://localhost:61613');
  stompit.connect({ host, port: Number(port) }, (error, client) => {
    if (error) throw error;
    client.subscribe({ destination }, async (failure, request) => {
      if (failure) throw failure;
      const { 'reply-to': replyTo, 'message-id': messageId, 'correlation-id': id = messageId } = request.headers;
      const reply = answer(await text(request));
      if (replyTo) client.send({ destination: replyTo, 'correlation-id': id }).end(reply);
    });
    client.begin().commit({ onReceipt: () => console.log(`Serving ${destination}`) });
  });
}
