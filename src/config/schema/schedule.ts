// The schemas of a scheduled source, and of a queue's timed batches.
import { z } from 'zod';
import { headerName, integer, name } from './values.js';

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const timing = {
  schedule: name.describe('A cron pattern of five to seven fields, an interval such as `30s`, or `once`.'),
  timeZone: name
    .refine(isTimeZone, 'must be a time zone such as Europe/Berlin')
    .default('UTC')
    .describe('The time zone of a cron pattern.'),
  dialect: z
    .enum(['cron', 'quartz'])
    .optional()
    .describe('How weekdays are numbered: 1 is Monday to `cron`, and Sunday to `quartz`.'),
};

export const batches = z
  .strictObject({
    ...timing,
    schedule: name
      .refine((schedule) => schedule !== 'once', 'must be a cron pattern or an interval')
      .describe('When each batch starts: a cron pattern, or an interval such as `5m`.'),
    size: integer(1, 1e9).optional().describe('The most messages in one batch. By default it empties the queue.'),
  })
  .describe('Takes messages only at set times. Between them they wait on the queue.');

export const scheduleSource = z
  .strictObject({
    ...timing,
    count: integer(1, 1e9).optional().describe('Stops after so many runs.'),
    body: z.string().default('').describe('The body of the message that each run starts with.'),
    contentType: name.optional().describe('The content type of that body.'),
    headers: z.record(headerName, z.string()).default({}).describe('The headers of that message.'),
  })
  .refine(({ schedule, count = 1 }) => schedule !== 'once' || count === 1, {
    path: ['count'],
    error: 'has no use with "once"',
  })
  .meta({ title: 'schedule' });

export type ScheduleSource = z.output<typeof scheduleSource>;
export type Timing = Pick<ScheduleSource, keyof typeof timing | 'count'>;
