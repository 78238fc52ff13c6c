import { z } from 'zod';
import { headerName, integer, name } from './values.js';

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

export const scheduleSource = z
  .strictObject({
    schedule: name.describe('A cron pattern of five to seven fields, an interval such as `30s`, or `once`.'),
    timeZone: name
      .refine(isTimeZone, 'must be a time zone such as Europe/Berlin')
      .default('UTC')
      .describe('The time zone of a cron pattern.'),
    dialect: z
      .enum(['cron', 'quartz'])
      .optional()
      .describe('How weekdays are numbered: 1 is Monday to `cron`, and Sunday to `quartz`.'),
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
