// The broker properties that a configuration may set by name, and what each does to a message.
import { LONGEST_DURATION } from '../../proxy/durations.js';
import { wholeNumber } from '../../proxy/whole-number.js';
import type { Capabilities } from './protocols.js';

/** The parts of an outgoing message that an instruction can set. */
interface Instructed {
  delay?: number;
  group?: string;
  groupSequence?: number;
  priority?: number;
  type?: string;
  instructions?: Readonly<Record<string, string | number>>;
}

interface Instruction {
  /** What a broker must have for it, and that in words. */
  readonly needs?: readonly [capability: keyof Capabilities, words: string];
  /** Throws a Fault for text that the broker would refuse. */
  apply(message: Instructed, text: string, name: string): void;
}

const count = (text: string, name: string) => wholeNumber(text, name, 0, LONGEST_DURATION);

export const NEEDS_DELAYS = ['delays', 'delayed delivery'] as const;
export const NEEDS_PRIORITIES = ['priorities', 'priorities'] as const;
const NEEDS_GROUPS = ['groups', 'message groups'] as const;
const NEEDS_SCHEDULES = ['schedules', "ActiveMQ's repeating schedules"] as const;

const delay: Instruction = {
  needs: NEEDS_DELAYS,
  apply: (message, text, name) => (message.delay = wholeNumber(text, name, 0, Number.MAX_SAFE_INTEGER)),
};

/** Goes to the broker under its own name. */
const passed = (needs: Instruction['needs'], read: (text: string, name: string) => string | number): Instruction => ({
  needs,
  apply: (message, text, name) => (message.instructions = { ...message.instructions, [name]: read(text, name) }),
});

export const INSTRUCTIONS: ReadonlyMap<string, Instruction> = new Map<string, Instruction>([
  ['AMQ_SCHEDULED_DELAY', delay],
  ['JMS_MESSAGE_DELAY', delay],
  ['AMQ_SCHEDULED_PERIOD', passed(NEEDS_SCHEDULES, count)],
  ['AMQ_SCHEDULED_REPEAT', passed(NEEDS_SCHEDULES, count)],
  ['AMQ_SCHEDULED_CRON', passed(NEEDS_SCHEDULES, (text) => text)],
  ['x-delay', passed(['exchanges', "RabbitMQ's delayed exchanges"], count)],
  ['JMSXGroupID', { needs: NEEDS_GROUPS, apply: (message, text) => (message.group = text) }],
  [
    'JMSXGroupSeq',
    {
      needs: NEEDS_GROUPS,
      apply: (message, text, name) => (message.groupSequence = wholeNumber(text, name, -1, 2 ** 31 - 1)),
    },
  ],
  [
    'JMSPriority',
    { needs: NEEDS_PRIORITIES, apply: (message, text, name) => (message.priority = wholeNumber(text, name, 0, 9)) },
  ],
  ['JMSType', { apply: (message, text) => (message.type = text) }],
]);

/** Whether a property of this name needs the broker's scheduler. */
export function isForScheduler(name: string): boolean {
  const needs = INSTRUCTIONS.get(name)?.needs;
  return needs === NEEDS_DELAYS || needs === NEEDS_SCHEDULES;
}
