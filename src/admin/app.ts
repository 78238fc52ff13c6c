import type { RequestListener } from 'node:http';
import express from 'express';

export interface Readiness {
  problems(): string[];
}

export function adminApp(bridge: Readiness): RequestListener {
  const app = express().disable('x-powered-by');
  app.get('/healthz', (_request, response) => void response.json({ status: 'alive' }));
  app.get('/readyz', (_request, response) => {
    const problems = bridge.problems();
    response.status(problems.length > 0 ? 503 : 200).json({ ready: problems.length === 0, problems });
  });
  return app;
}
