#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError } from 'commander';
import type { LoadOptions } from './config/load.js';
import { reasonOf } from './proxy/fault.js';

const { version } = createRequire(import.meta.url)('../package.json') as { version: string };

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('It must be from 0 to 65535.');
  return Number(text);
}

const program = new Command('replyway')
  .description('Request and reply between HTTP and message queues, from one configuration file.')
  .version(version)
  .showHelpAfterError('Run with --help for the usage.');

const BROKER_OPTION = ['--broker <url>', 'use this broker in place of those in the configuration'] as const;

// Each command is loaded when it runs, so that none waits for another's libraries.
program
  .command('run')
  .description('serve a configuration')
  .argument('<config>', 'a YAML, JSON or Synapse XML file, or a Synapse project folder')
  .option('--port <port>', 'listen for callers on this port', port)
  .option('--admin-port <port>', 'listen for health checks on this port', port)
  .option(...BROKER_OPTION)
  .option('--watch', 'reload when the configuration changes')
  .action(async (file: string, options: LoadOptions) => (await import('./commands/run.js')).run(file, options));

program
  .command('check')
  .description('report every mistake in a configuration, without connecting')
  .argument('<config>', 'a YAML, JSON or Synapse XML file, or a Synapse project folder')
  .option(...BROKER_OPTION)
  .action(async (file: string, options: LoadOptions) => (await import('./commands/check.js')).check(file, options));

program
  .command('import')
  .description('print Synapse XML as the equivalent YAML')
  .argument('<xml>', 'a Synapse XML file or project folder')
  .option(...BROKER_OPTION)
  .action(async (path: string, options: LoadOptions) =>
    (await import('./commands/import.js')).importSynapse(path, options),
  );

try {
  await program.parseAsync();
} catch (error) {
  console.error(reasonOf(error));
  process.exitCode = 1;
}
