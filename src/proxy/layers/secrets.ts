// Gives each call the secrets that its faults must not show.
import { CallSecrets } from '../call-secrets.js';
import type { Layer } from '../handler.js';

export function notingSecrets(configured: () => readonly string[]): Layer {
  return (next) => (request, exchange) => {
    exchange.secrets = new CallSecrets(configured, request);
    return next(request, exchange);
  };
}
