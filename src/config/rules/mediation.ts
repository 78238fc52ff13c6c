import type { Callee } from '../../proxy/mediation/calls.js';
import { allSteps } from '../../proxy/mediation/definitions.js';
import type { Finding } from '../problems.js';
import type { Config } from '../schema/index.js';
import { suggestion } from '../suggest.js';
import { membersOf, PHASES, stepsOf } from '../targets.js';

export async function checkMediation(config: Config): Promise<Finding[]> {
  const lists = [
    ...Object.entries(config.sequences).map(([name, steps]) => ({ path: ['sequences', name], steps })),
    ...Object.entries(config.proxies).flatMap(([name, proxy]) =>
      PHASES.map((phase) => ({ path: ['proxies', name, phase], steps: proxy[phase] ?? [] })),
    ),
  ].filter(({ steps }) => steps.length > 0);
  const findings = [...checkWsdlRoutes(config)];
  if (lists.length === 0) return findings;

  const names = Object.keys(config.sequences);
  for (const { step, path } of lists.flatMap((list) => [...allSteps(list.steps, list.path, {})])) {
    if (typeof step === 'string') continue;
    if ('sequence' in step && !names.includes(step.sequence)) {
      const message = `is not defined under "sequences"${suggestion(step.sequence, names)}`;
      findings.push({ path: [...path, 'sequence'], message });
    }
    if ('call' in step && membersOf(step.call).some((target) => 'reply' in target && target.reply.count > 1)) {
      findings.push({ path: [...path, 'call'], message: 'goes on with one reply; gather several with "send" or "to"' });
    }
  }
  findings.push(...checkCycles(config), ...checkPhases(config));

  // Each list is compiled alone, with no sequence followed and nothing connected.
  const { StepCompiler } = await import('../../proxy/mediation/steps.js');
  const compiler = new StepCompiler({
    sequences: {},
    xpath: config.xpath,
    maxBody: Infinity,
    log: console,
    needsReply: false,
    connect: () => Promise.resolve({} as Callee),
    report: (path, reason) => findings.push({ path, message: `cannot be used: ${reason}` }),
  });
  for (const { steps, path } of lists) await compiler.compile(steps, path);
  return findings;
}

function* checkCycles({ sequences }: Config): Generator<Finding> {
  for (const [name, steps] of Object.entries(sequences)) {
    for (const { step, path } of allSteps(steps, ['sequences', name], sequences, new Set([name]))) {
      if (typeof step === 'object' && 'sequence' in step && step.sequence === name) {
        yield { path: [...path, 'sequence'], message: `leads back to "${name}", so it would never end` };
      }
    }
  }
}

function* checkPhases(config: Config): Generator<Finding> {
  for (const name of Object.keys(config.proxies)) {
    const replacements = stepsOf(config, name).flatMap(({ step, path }) =>
      typeof step === 'object' && 'onFault' in step
        ? [...allSteps(step.onFault, [...path, 'onFault'], config.sequences)]
        : [],
    );
    for (const { step, path } of [...stepsOf(config, name, ['response', 'fault']), ...replacements]) {
      if (step === 'loopback') yield { path, message: 'is only for request steps; use "respond"' };
      else if (typeof step === 'object' && 'send' in step)
        yield { path, message: 'is only for request steps; use "call"' };
    }
  }
}

function* checkWsdlRoutes({ proxies }: Config): Generator<Finding> {
  for (const [name, { from, wsdl }] of Object.entries(proxies)) {
    if (wsdl && !('http' in from && (from.methods?.includes('GET') ?? true))) {
      yield { path: ['proxies', name, 'wsdl'], message: 'needs a proxy that takes GET requests over HTTP' };
    }
  }
}
