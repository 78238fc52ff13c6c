// Reads the body and the parameters of a request to the admin port.
import express, { type Request, type RequestHandler } from 'express';
import { z } from 'zod';
import { Fault } from '../proxy/fault.js';
import type { BridgeView, ProxyView } from './view.js';

/** Whatever its content type says, a body is JSON: one that was ignored would send an empty test request. */
export const jsonBody = (limit: string): RequestHandler => express.json({ limit, type: () => true });

export function parsed<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (error) throw new Fault('bad-request', 'not-sent', z.prettifyError(error));
  return data;
}

/** The proxy that a request's path names. */
export function proxyOf({ proxies }: BridgeView, { params: { name } }: Request): ProxyView {
  const proxy = proxies.get(String(name));
  if (!proxy) throw new Fault('not-found', 'not-sent', 'there is no such proxy');
  return proxy;
}
