#!/usr/bin/env node
// The `replyway` command: its arguments and options. What each command does is in `commands/`.
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { CallOptions } from './commands/call.js';
import type { DiscardOptions, ListOptions, ReplayOptions } from './commands/dead-letters.js';
import { restartWithFlags } from './commands/node-flags.js';
import type * as Run from './commands/run.js';
import type { TestOptions } from './commands/test.js';
import type { LoadOptions } from './load.js';
import { LONGEST_DURATION, parseDuration } from './proxy/durations.js';
import { reasonOf } from './proxy/fault.js';
import { VERSION } from './telemetry/version.js';

const require = createRequire(import.meta.url);

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('It must be from 0 to 65535.');
  return Number(text);
}

function count(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

function duration(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds && milliseconds <= LONGEST_DURATION) return milliseconds;
  throw new InvalidArgumentError('It must be a time with its unit, such as 500ms or 30s.');
}

function header(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^\s:]+):\s*(.*)$/.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError('It must be written as "Name: value".');
  return { ...earlier, [name]: value };
}

const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

/** For a command that talks to one broker, and needs no configuration file. */
function onOneBroker(command: Command): Command {
  return command
    .option('--broker <url>', 'a URL, or a name in --config (default: $REPLYWAY_BROKER, or tcp://localhost:61616)')
    .option('--config <file>', "take the broker's address, login and TLS settings from this configuration");
}

const program = new Command('replyway')
  .description('Request and reply between HTTP and message queues, from one configuration file.')
  .version(VERSION)
  .showHelpAfterError('Run with --help for the usage.');

const BROKER_OPTION = ['--broker <url>', 'use this broker in place of those in the configuration'] as const;
const ONLY_OPTION = ['--only <names...>', 'take only these services or proxies, and what they refer to'] as const;
const CLASS_OPTION = [
  '--class <name=file>',
  'run this script in the place of a class mediator; may be repeated',
  repeated,
] as const;
const FAIL_UNSUPPORTED_OPTION = [
  '--fail-unsupported',
  'take a Synapse service with a mediator that cannot run, and fail only the calls that reach it',
] as const;
const CONFIG_ARGUMENT = [
  '<config>',
  'a YAML, JSON or Synapse XML file, a .car archive, or a Synapse project folder',
] as const;

// Each command is loaded when it runs, so that none waits for another's libraries.
program
  .command('run')
  .description('serve a configuration')
  .argument(...CONFIG_ARGUMENT)
  .option('--host <address>', 'listen for callers on this address')
  .option('--port <port>', 'listen for callers on this port', port)
  .option('--admin-port <port>', 'serve health checks, metrics and the console on this port', port)
  .option(...BROKER_OPTION)
  .option(...ONLY_OPTION)
  .option(...CLASS_OPTION)
  .option(...FAIL_UNSUPPORTED_OPTION)
  .option('--tls-cert <file>', 'serve callers over TLS, with this PEM certificate chain')
  .option('--tls-key <file>', "the certificate's private key")
  .option('--tls-ends-in-front', 'serve an HTTPS-only Synapse service in clear text, behind a load balancer')
  .option('--watch', 'reload when the configuration, or a file that it names, changes')
  .hook('preAction', restartWithFlags)
  // Node loads a tree of modules sooner by require than by import.
  .action((file: string, options: LoadOptions) => (require('./commands/run.js') as typeof Run).run(file, options));

program
  .command('check')
  .description('report every mistake in a configuration, without connecting')
  .argument(...CONFIG_ARGUMENT)
  .option(...BROKER_OPTION)
  .option(...ONLY_OPTION)
  .option(...CLASS_OPTION)
  .option(...FAIL_UNSUPPORTED_OPTION)
  .option('--no-secrets', 'take unset environment variables and secrets to be there')
  .action(async (file: string, options: LoadOptions) => (await import('./commands/check.js')).check(file, options));

program
  .command('test')
  .description("run *.test.yaml files and WSO2's unit-test suites, with no broker or backend")
  .argument('[paths...]', 'test files, configurations, or folders to search (default: the current folder)')
  .option('--match <text>', 'only the tests with this text in their name')
  .option('--trace', 'show what each step did to each message, and what was sent and answered')
  .option('--junit <file>', 'write the results to this file too, as JUnit XML')
  .option(...CLASS_OPTION)
  .option(...FAIL_UNSUPPORTED_OPTION)
  .action(async (paths: string[], options: TestOptions) => (await import('./commands/test.js')).test(paths, options));

program
  .command('init')
  .description('write a commented configuration and its test')
  .argument('[folder]', 'where to write them', '.')
  .action(async (folder: string) => (await import('./commands/init.js')).init(folder));

program
  .command('import')
  .description('print Synapse XML as the equivalent YAML')
  .argument('<xml>', 'a Synapse XML file, .car archive or project folder')
  .option(...ONLY_OPTION)
  .option(...CLASS_OPTION)
  .option(...FAIL_UNSUPPORTED_OPTION)
  .option(...BROKER_OPTION)
  .action(async (path: string, options: LoadOptions) =>
    (await import('./commands/import.js')).importSynapse(path, options),
  );

program
  .command('doctor')
  .description('connect to everything that a configuration uses, and say what works and what to change')
  .argument(...CONFIG_ARGUMENT)
  .option(...BROKER_OPTION)
  .option(...ONLY_OPTION)
  .option(...CLASS_OPTION)
  .option(...FAIL_UNSUPPORTED_OPTION)
  .action(async (file: string, options: LoadOptions) => (await import('./commands/doctor.js')).doctor(file, options));

onOneBroker(program.command('call'))
  .description('send one request to a queue and print the reply')
  .argument('<queue>', 'the queue to send to')
  .option('-d, --data <body>', 'the body; @file reads a file (default: standard input, unless it is a terminal)')
  .option('-t, --type <type>', 'its content type; a textual one makes a TextMessage', 'text/plain')
  .option('-H, --header <line>', 'a property, as "Name: value"; may be repeated', header)
  .option('-i, --include', "print the reply's status and properties before its body")
  .addOption(new Option('--timeout <time>', 'how long to wait').argParser(duration).default(30_000, '30s'))
  .option('--topic', 'publish to a topic of that name')
  .option('--count <replies>', 'how many replies to gather', count, 1)
  .option('--one-way', "wait for the broker's confirmation, and for no reply")
  .option('--reply-queue <queue>', 'take the reply from this queue, not from a temporary one')
  .addOption(
    new Option('--correlation <id>', 'what the reply must carry').choices([
      'auto',
      'correlation-id',
      'message-id',
      'none',
    ]),
  )
  .action(async (queue: string, options: CallOptions) => (await import('./commands/call.js')).call(queue, options));

const deadLetters = program.command('dead-letters').description('show, resend and discard parked messages');

const SEARCH = 'only messages with this text in an id, the reason, a property or the body';

onOneBroker(deadLetters.command('list'))
  .description('show parked messages, and leave them where they are')
  .argument('<queue>', 'the dead-letter queue, such as Orders.DLQ')
  .option('--limit <count>', 'how many to show', count, 50)
  .option('--skip <count>', 'how many to pass over first', count)
  .option('--search <text>', SEARCH)
  .option('--json', 'print one JSON object a line, with the properties and the whole body')
  .action(async (queue: string, options: ListOptions) =>
    (await import('./commands/dead-letters.js')).list(queue, options),
  );

onOneBroker(deadLetters.command('replay'))
  .description('send parked messages back to the queues that they came from')
  .argument('<queue>', 'the dead-letter queue, such as Orders.DLQ')
  .option('--id <id>', 'only the message with this id or request id; may be repeated', repeated)
  .option('--search <text>', SEARCH)
  .option('--body <file>', 'with one --id, send this file in place of its body')
  .option('--limit <count>', 'stop after so many', count)
  .option('--to <queue>', 'send them to this queue instead')
  .action(async (queue: string, options: ReplayOptions) =>
    (await import('./commands/dead-letters.js')).replay(queue, options),
  );

onOneBroker(deadLetters.command('discard'))
  .description('remove parked messages for good')
  .argument('<queue>', 'the dead-letter queue, such as Orders.DLQ')
  .requiredOption('--id <id>', 'the message id or key of one to remove; may be repeated', repeated)
  .option('--yes', 'confirm that they are to be removed')
  .action(async (queue: string, options: DiscardOptions) =>
    (await import('./commands/dead-letters.js')).discard(queue, options),
  );

try {
  await program.parseAsync();
} catch (error) {
  console.error(reasonOf(error));
  process.exitCode = 1;
}
