import { z } from 'zod';
import { httpTarget } from './http-endpoints.js';
import { exchangeTarget, queueTarget, topicTarget } from './jms-endpoints.js';

export const target = z.union([httpTarget, queueTarget, topicTarget, exchangeTarget]).meta({ id: 'target' });

export type Target = z.output<typeof target>;
