import { join } from 'node:path';
import { replyway } from '../support/bridge-process.js';
import { configWith, folderWith } from '../support/bridges.js';

/** Runs `replyway doctor` on these proxies. */
export async function doctorOn(broker, proxies) {
  const folder = await folderWith({ 'config.json': JSON.stringify(configWith(broker, proxies)) });
  return replyway(['doctor', join(folder, 'config.json')]);
}
