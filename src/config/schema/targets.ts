// The schema of a target: one endpoint, a group of them, or a choice among them.
import { z } from 'zod';
import { httpTarget } from './http-endpoints.js';
import { exchangeTarget, queueTarget, topicTarget } from './jms-endpoints.js';
import { name } from './values.js';

const ENDPOINTS = [httpTarget, queueTarget, topicTarget, exchangeTarget] as const;

const endpoint = z.union(ENDPOINTS).meta({ id: 'endpoint' });

const members = z
  .array(endpoint)
  .min(1, 'must not be empty')
  .refine((all) => new Set(all.map(({ oneWay }) => oneWay)).size <= 1, 'must be all one-way, or none');

const failover = z
  .strictObject({ failover: members.describe('Each request goes to the first of these that can be reached.') })
  .meta({ title: 'failover' });

const roundRobin = z
  .strictObject({
    roundRobin: members.describe('Requests go to each of these in turn, past any that cannot be reached.'),
  })
  .meta({ title: 'round robin' });

const choice = z
  .strictObject({
    choose: name.describe('The variable or path parameter whose value names the target.'),
    among: z
      .record(name, z.union([...ENDPOINTS, failover, roundRobin]))
      .refine((all) => Object.keys(all).length > 0, 'must not be empty')
      .describe('Targets by name.'),
    otherwise: name.optional().describe('The name to use for any other value. Without it: 400.'),
  })
  .refine(({ among, otherwise }) => otherwise === undefined || Object.hasOwn(among, otherwise), {
    path: ['otherwise'],
    error: 'must be one of the names under "among"',
  })
  .meta({ title: 'choice' });

export const target = z.union([...ENDPOINTS, failover, roundRobin, choice]).meta({ id: 'target' });

/** One backend or destination. */
export type Target = z.output<typeof endpoint>;
export type TargetOrGroup = z.output<typeof target>;
