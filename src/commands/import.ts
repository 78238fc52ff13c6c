import type { LoadOptions } from '../config/load.js';

export function importSynapse(path: string, _options: LoadOptions): Promise<void> {
  return Promise.reject(new Error(`${path} cannot be imported`));
}
