import type { Logger } from 'pino';
import { isHopByHop } from '../end-to-end.js';
import { Fault, reasonOf } from '../fault.js';
import { ConfiguredValue, isForBroker } from '../message.js';
import { callStep, sendStep, type Callee } from './calls.js';
import type { Assigned, Detail, Sequences, StepDefinition, StepPath, Steps, XPathSettings } from './definitions.js';
import { SETTERS } from './details.js';
import { compileExpression } from './expressions/compile.js';
import { compileTemplate, compileValue } from './expressions/template.js';
import { isTrue, stringOf, wholePattern, type Value } from './expressions/values.js';
import { payloadStep, soapFaultStep } from './payloads/templates.js';
import { Refusal, type Run, type Step } from './run.js';

export interface StepParts<Target> {
  readonly sequences: Sequences<Target>;
  readonly xpath: XPathSettings;
  readonly maxBody: number;
  readonly log: Pick<Logger, 'debug' | 'info' | 'warn' | 'error'>;
  /** The response steps pass a reply on, so a target must give one even where the caller waits for none. */
  readonly needsReply: boolean;
  /** No final target is on a broker, so the calls are the proxy's real work. */
  readonly callsAreMain?: boolean;
  connect(target: Target): Promise<Callee>;
  /** Is told why a step is unsound. Unless it throws, the other steps are still compiled. */
  report(path: StepPath, reason: string): void;
}

/** Turns definitions into functions, so that no expression is parsed while a request waits. */
export class StepCompiler<Target> {
  readonly #sequences = new Map<string, Step>();

  constructor(private readonly parts: StepParts<Target>) {}

  async compile(definitions: Steps<Target> = [], base: StepPath): Promise<Step> {
    const steps: Step[] = [];
    for (const [index, definition] of definitions.entries()) {
      try {
        steps.push(await this.#step(definition, [...base, index]));
      } catch (error) {
        this.parts.report([...base, index], reasonOf(error));
      }
    }
    return (run) => run.follow({ steps, next: 0 });
  }

  /** The sequences must hold no cycle. */
  async sequence(name: string): Promise<Step> {
    const steps = this.#sequences.get(name) ?? (await this.compile(this.parts.sequences[name], ['sequences', name]));
    this.#sequences.set(name, steps);
    return steps;
  }

  async #step(step: StepDefinition<Target>, path: StepPath): Promise<Step> {
    const { xpath, maxBody, log, needsReply, callsAreMain = false } = this.parts;
    if (step === 'fail') return failAgain;
    if (step === 'accept') return (run) => void (run.pendingStatusFault = undefined);
    if (typeof step === 'string') return () => step;
    if ('setHeader' in step) return this.#assign(step.setHeader, headerSetter);
    if ('removeHeader' in step) return (run) => removeHeaders(run, step.removeHeader);
    if ('keepHeaders' in step) return keepHeaders(step.keepHeaders);
    if ('setVariable' in step) {
      return this.#assign(step.setVariable, (name) => (run, value) => run.variables.set(name, value));
    }
    if ('removeVariable' in step) return (run) => step.removeVariable.forEach((name) => run.variables.delete(name));
    if ('set' in step) return this.#assign(step.set, detailSetter);
    if ('log' in step) {
      const line = await compileTemplate(step.log, { ...xpath, isLogged: true });
      return (run) => log[step.level ?? 'info']({ requestId: run.exchange.id }, line(run));
    }
    if ('if' in step) {
      const condition = await compileExpression(step.if, xpath);
      const pattern = step.matches === undefined ? undefined : wholePattern(step.matches);
      const then = await this.compile(step.then, [...path, 'then']);
      const otherwise = await this.compile(step.else, [...path, 'else']);
      return (run) =>
        ((pattern ? pattern.test(stringOf(condition(run))) : isTrue(condition(run))) ? then : otherwise)(run);
    }
    if ('switch' in step) return this.#switch(step, path);
    if ('payload' in step) return payloadStep(step, xpath, maxBody);
    if ('convert' in step) return (await import('./payloads/convert.js')).convertStep(step.convert);
    if ('soapFault' in step) return soapFaultStep(step, xpath);
    if ('addSoapHeader' in step)
      return (await import('./payloads/soap-headers.js')).addSoapHeader(step.addSoapHeader, xpath);
    if ('removeSoapHeader' in step)
      return (await import('./payloads/soap-headers.js')).removeSoapHeader(step.removeSoapHeader);
    if ('call' in step) return callStep(await this.parts.connect(step.call), step.timeout, step.into, callsAreMain);
    if ('send' in step) return sendStep(await this.parts.connect(step.send), step.timeout, needsReply);
    if ('sequence' in step) return this.sequence(step.sequence);
    if ('onFault' in step) {
      const steps = await this.compile(step.onFault, [...path, 'onFault']);
      return (run) => void (run.faultSteps = steps);
    }
    const detail = await compileTemplate(step.fail, xpath);
    return (run) => {
      throw new Refusal(step.kind ?? 'bad-request', 'not-sent', detail(run));
    };
  }

  async #switch(step: Extract<StepDefinition<Target>, { switch: string }>, path: StepPath): Promise<Step> {
    const source = await compileExpression(step.switch, this.parts.xpath);
    const cases: { pattern?: RegExp; text: string; steps: Step }[] = [];
    for (const [index, { equals, matches, then }] of step.cases.entries()) {
      const steps = await this.compile(then, [...path, 'cases', index, 'then']);
      cases.push({ pattern: matches === undefined ? undefined : wholePattern(matches), text: String(equals), steps });
    }
    const otherwise = await this.compile(step.default, [...path, 'default']);
    return (run) => {
      const value = stringOf(source(run));
      const chosen = cases.find(({ pattern, text }) => (pattern ? pattern.test(value) : text === value));
      return (chosen?.steps ?? otherwise)(run);
    };
  }

  /** In the order in which they are written, so that one may use the one before. */
  async #assign(
    values: Readonly<Partial<Record<string, Assigned>>>,
    setterFor: (name: string, assigned: Assigned) => (run: Run, value: Value) => unknown,
  ): Promise<Step> {
    const setters: ((run: Run) => unknown)[] = [];
    for (const [name, assigned = ''] of Object.entries(values)) {
      const [value, set] = [await compileValue(assigned, this.parts.xpath), setterFor(name, assigned)];
      setters.push((run) => set(run, value(run)));
    }
    return (run) => setters.forEach((set) => set(run));
  }
}

function failAgain({ fault }: Run): never {
  throw fault ?? new Fault('bad-request', 'not-sent', 'a step refused the request');
}

function detailSetter(name: string, assigned: Assigned) {
  const setter = SETTERS[name as Detail];
  if (String(assigned).includes('{{')) return (run: Run, value: Value) => setter(stringOf(value))(run);
  return setter(String(assigned));
}

function headerSetter(name: string, assigned: Assigned) {
  const lowerCase = name.toLowerCase();
  if (lowerCase === 'content-type') return detailSetter('contentType', assigned);
  if (isHopByHop(lowerCase)) throw new Error(`${name} belongs to one connection, and is set by the bridge`);
  if (isForBroker(name))
    return (run: Run, value: Value) => run.setHeaders({ [name]: new ConfiguredValue(stringOf(value)) });
  return (run: Run, value: Value) => run.setHeaders({ [name]: typeof value === 'object' ? value.text : value });
}

function removeHeaders(run: Run, names: readonly string[]): void {
  run.setHeaders(Object.fromEntries(names.map((name) => [name, undefined])));
  if (names.some((name) => name.toLowerCase() === 'content-type')) SETTERS.contentType('')(run);
}

function keepHeaders(names: readonly string[]): Step {
  const kept = new Set(names.map((name) => name.toLowerCase()));
  return (run) => {
    const others = Object.keys(run.message.headers).filter((name) => !kept.has(name.toLowerCase()));
    removeHeaders(run, others);
  };
}
