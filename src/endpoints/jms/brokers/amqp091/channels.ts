import type { Channel, ChannelModel } from 'amqplib';
import { refusalOf } from './publisher.js';

/** Opens a channel for `use`, and rejects with a Fault. With no error listener, its error would close the connection. */
export async function withChannel<Result>(
  model: ChannelModel,
  use: (channel: Channel) => Promise<Result>,
): Promise<Result> {
  try {
    const channel = await model.createChannel();
    channel.on('error', () => undefined);
    return await use(channel);
  } catch (error) {
    throw refusalOf(error, 'not-sent');
  }
}
