// The `replyway call` command.
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { Bridge } from '../bridge/bridge.js';
import { NETWORK } from '../bridge/transports.js';
import { ConfigError } from '../config/problems.js';
import { loadConfig } from '../load.js';
import type { Config, ConfigInput } from '../config/schema/index.js';
import type { ReplySettings } from '../config/schema/jms-endpoints.js';
import type { Broker } from '../endpoints/jms/broker.js';
import { capabilitiesOf } from '../config/messaging/protocols.js';
import { Exchange, REQUEST_ID_HEADER, requestIdOf } from '../proxy/exchange.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import { headerOf, withHeaders, type Message } from '../proxy/message.js';
import { statusOf } from '../formats/soap.js';
import { consumersOf, noConsumerOn } from '../telemetry/silent-queues.js';
import { chosenBroker, silentLog, type BrokerChoice } from './chosen-broker.js';
import { oneLine, printable } from './terminal.js';

export interface CallOptions extends BrokerChoice {
  /** The body, or `@file`, or `@-` for standard input. */
  readonly data?: string;
  readonly header?: Readonly<Record<string, string>>;
  readonly type: string;
  readonly timeout: number;
  readonly topic?: boolean;
  readonly oneWay?: boolean;
  readonly replyQueue?: string;
  readonly correlation?: ReplySettings['correlation'];
  readonly count: number;
  readonly include?: boolean;
}

const ERROR_REPLY = 2;

/** Sends one request as a proxy would, and prints the replies. Rejects if they do not all come. */
export async function call(destination: string, options: CallOptions): Promise<void> {
  const config = await configFor(destination, options);
  const { header: given = {} } = options;
  const requestId = requestIdOf(given);
  const headers = withHeaders(given, { [REQUEST_ID_HEADER]: requestId, 'Content-Type': undefined });
  const contentType = headerOf(given, 'Content-Type');
  const body = await bodyOf(options.data);
  const request: Message = { body, kind: 'bytes', contentType: contentType ?? options.type, headers };
  const bridge = await Bridge.start(config, { log: silentLog, transports: NETWORK, listens: false });
  const [proxy] = bridge.proxies.values();
  const [broker] = bridge.brokers;
  const exchange = new Exchange(requestId, options.timeout);
  try {
    if (!proxy || !broker?.connection) throw new Error(`cannot connect: ${oneLine(bridge.problems().join('; '))}`);
    // The bare flow, so that the bridge does not ask the broker about a timeout as well.
    const { replies } = await proxy.flow.handler(request, exchange).catch(async (error: unknown) => {
      throw new Error(oneLine(await explained(Fault.from(error), broker, options.topic ? undefined : destination)));
    });
    for (const reply of replies) print(reply, options);
    if (options.oneWay) console.error('the broker confirmed the message');
    else if (replies.length < options.count) throw new Error(`${replies.length} of ${options.count} replies came`);
    if (replies.some((reply) => statusOf(reply) >= 400)) process.exitCode = ERROR_REPLY;
  } finally {
    exchange.finish();
    await bridge.close();
  }
}

async function configFor(destination: string, options: CallOptions): Promise<Config> {
  const { topic, oneWay, replyQueue: queue, correlation, count } = options;
  const settings = await chosenBroker(options);
  const { name, selectors, isLog } = capabilitiesOf(settings);
  if (isLog && !oneWay && queue === undefined)
    throw new Error(`${name} has no temporary queues; give --reply-queue ${destination}.replies, or --one-way`);
  // Without selectors, a named reply queue can only be had whole, unless reading leaves its messages in place.
  const exclusive = queue !== undefined && !selectors && !isLog;
  const to = {
    ...(topic ? { topic: destination } : { queue: destination }),
    oneWay,
    reply: { queue, correlation, count, exclusive },
  };
  // A proxy's timeout is also how long it leaves others' replies on a shared queue, and we know nothing of theirs.
  const proxies = { call: { from: { http: '/' }, to, timeout: '24d' } };
  const input: ConfigInput = { brokers: { default: { url: settings.url } }, proxies };
  const { config } = await loadConfig(input).catch((error: unknown) => {
    throw error instanceof ConfigError ? new Error(error.message.replaceAll('proxies.call.to.', '')) : error;
  });
  return { ...config, brokers: { default: settings } };
}

function bodyOf(data = process.stdin.isTTY ? '' : '@-'): Promise<Buffer> {
  if (data === '@-') return buffer(process.stdin);
  return data.startsWith('@') ? readFile(data.slice(1)) : Promise.resolve(Buffer.from(data));
}

async function explained(fault: Fault, broker: Broker, queue: string | undefined): Promise<string> {
  const causes = fault.cause === undefined ? [] : [reasonOf(fault.cause)];
  if (fault.kind === 'timeout' && queue !== undefined) {
    if ((await consumersOf(broker, queue).catch(() => undefined)) === 0) causes.push(noConsumerOn(queue));
  }
  return `${[fault.message, ...causes].join('; ')} (delivery: ${fault.delivery})`;
}

/** A pipe gets the body byte for byte, and a terminal gets only what it will show. */
function print(reply: Message, { include, count }: CallOptions): void {
  const { body, contentType, headers } = reply;
  if (include) {
    const fields = { Status: statusOf(reply), ...(contentType && { 'Content-Type': contentType }), ...headers };
    for (const [name, value] of Object.entries(fields)) console.log(oneLine(`${name}: ${String(value)}`));
    console.log();
  }
  if (process.stdout.isTTY) {
    console.log(
      isUtf8(body) ? printable(body.toString()) : `(${body.length} bytes that are not text; pipe them to a file)`,
    );
  } else {
    process.stdout.write(body);
    if (count > 1) console.log();
  }
}
