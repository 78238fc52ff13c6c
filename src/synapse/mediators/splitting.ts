// iterate, clone and aggregate.
import { isJsonPath } from '../../mediation/expressions/compile.js';
import { formulaOf } from '../expressions/formulas.js';
import { isJsonExpression, placeholder, plain, translateExpression } from '../expressions/index.js';
import { change, Split, type End, type Flow, type Mediator } from '../flow.js';
import { cleanAddress } from '../jms.js';
import { propertyLookup } from '../lookups.js';
import type { Tag } from '../tag.js';
import type { Mapping, Step } from '../translation.js';
import { afterCopies, apart, awaitCopies, finish, gatherCopy, sharedIn, startCopy } from './copies.js';
import { keepType } from './formatting.js';
import { enough, selection, waitOf } from './gather.js';
import { duration, sendTo, withEndpoint } from './sending.js';

export const MOST_AT_ONCE = 64;
const MOST_CLONES = 100;

const isOn = (tag: Tag, name: string) => tag.attribute(name)?.toLowerCase() === 'true';

/** Gives the copies that go on after the mediator, which in Synapse are those that have made a call. */
function runTarget(target: Tag, end: End, flow: Flow): End[] {
  const { project } = flow.translation;
  const [action, to] = [target.attribute('soapAction'), target.attribute('to')];
  if (action) flow.emit(end, target, { set: { soapAction: plain(action) } });
  if (to) change(end, { to: cleanAddress(to) });
  const [sequenceKey, endpointKey] = [target.attribute('sequence'), target.attribute('endpoint')];
  const sequence = sequenceKey ? project.find('sequence', sequenceKey, target) : target.child('sequence');
  const endpoint = endpointKey ? project.find('endpoint', endpointKey, target) : target.child('endpoint');
  if (sequence && endpoint)
    flow.translation.report.note(endpoint.done().location, 'a target with a sequence does not use its endpoint');
  const send = () =>
    withEndpoint(target, endpoint, end, flow, (one, endpointOf) => sendTo(target, one, flow, endpointOf));
  const ends = apart(flow, () => (sequence ? flow.enter(sequence, end) : endpoint && flow.sendFrom(end, send))) ?? [
    end,
  ];
  for (const open of ends) if (!open.state.resumes) finish(open, flow);
  return ends.filter(({ state }) => state.resumes);
}

/** Whether a copy may answer the caller, or go on after the mediator. */
const mayAnswer = (tag: Tag) =>
  [...tag.descendants()].some(
    (one) =>
      /^(respond|send|call|call-template|loopback|aggregate|endpoint)$|\./.test(one.name) ||
      (one.name === 'sequence' && one.peek('key')) ||
      (one.name === 'target' && (one.peek('sequence') ?? one.peek('endpoint'))),
  );

/** Emits a step that copies the message. `branches` translates the copies, and gives those that go on. */
function splitting(tag: Tag, end: End, flow: Flow, step: Mapping, branches: (split: Split) => End[]): End[] {
  const isSequential = isOn(tag, 'sequential');
  const goesOn = isOn(tag, 'continueParent');
  Object.assign(step, { concurrency: isSequential ? 1 : MOST_AT_ONCE, share: sharedIn(flow), gather: false });

  function copy(from: End): [Split, End[]] {
    flow.emit(from, tag, step);
    const split = new Split('open', step, from.state, tag.attribute('id'));
    flow.splits.push(split);
    return [split, branches(split)];
  }

  if (goesOn && !mayAnswer(tag)) return [end, ...copy(end)[1]];
  if (goesOn && end.state.split?.kind === 'closed')
    tag.refuse('continueParent inside a foreach or a scatter-gather is not supported; use a foreach');
  if (!goesOn) {
    const [split, ends] = copy(end);
    awaitCopies(tag, split, end, flow);
    return ends;
  }
  // Whichever of the message and its copies answers first is heard, so the message becomes a branch too.
  const [copies, rest]: [Step[], Step[]] = [[], []];
  const both: Mapping = { parallel: { copies, rest }, share: sharedIn(flow), gather: false };
  flow.emit(end, tag, both);
  const parent = new Split('parent', both, end.state);
  const copying = startCopy(parent, copies, flow);
  const [split, ends] = copy(copying);
  awaitCopies(tag, split, copying, flow);
  if (isSequential && ends.length === 0) both.concurrency = 1;
  else both.parallel = { rest, copies };
  const going = startCopy(parent, rest, flow);
  change(going, { resumes: end.state.resumes });
  finish(end, flow);
  return [going, ...ends];
}

const iterate: Mediator = (tag, end, flow) => {
  const pathOf = (written: string) => translateExpression(written, tag, flow, { keepsNodes: true });
  const items = pathOf(tag.required('expression'));
  const isJson = isJsonPath(items) || isJsonExpression(tag.required('expression'));
  const [keeps, attachPath] = [isOn(tag, 'preservePayload'), tag.attribute('attachPath')];
  if (attachPath && !keeps) tag.refuse('attachPath needs preservePayload="true"');
  if (keeps && !attachPath && !isJson) tag.refuse('preservePayload needs an attachPath, which names the parent');
  const within = attachPath && pathOf(attachPath) !== '$' ? pathOf(attachPath) : undefined;
  const target = tag.child('target') ?? tag.refuse('<iterate> needs a <target>');
  if (isJson && items !== '$' && items !== within) requireArray(items, tag, end, flow);
  keepType(tag, end, flow);
  const steps: Step[] = [];
  const step = { forEach: items, steps, counter: 'iterate_index', within, keepEnvelope: !isJson || undefined };
  return splitting(tag, end, flow, step, (split) => runTarget(target, startCopy(split, steps, flow), flow));
};

export function requireArray(items: string, tag: Tag, end: End, flow: Flow): void {
  const fail = { fail: plain(`<${tag.name}> found no array to split`) };
  flow.emit(end, tag, { if: `= isArray(${formulaOf(items)})`, else: [fail] });
}

const clone: Mediator = (tag, end, flow) => {
  const [written, iterations] = [tag.all('target'), tag.attribute('iterations')];
  if (iterations && !(/^\d+$/.test(iterations) && Number(iterations) <= MOST_CLONES))
    tag.refuse(`iterations must be a number up to ${MOST_CLONES}; for more, or a computed one, use <foreach>`);
  if (written.length === 0) tag.refuse('<clone> needs a <target>');
  const targets = iterations ? Array<Tag>(Number(iterations)).fill(written[0] as Tag) : written;
  const stopsAtFault =
    isOn(tag, 'sequential') && flow.translation.usage.properties.has('STOP_TARGET_EXECUTION_ON_FAILURE');
  const parallel: Record<string, Step[]> = {};
  return splitting(tag, end, flow, { parallel }, (split) =>
    targets.flatMap((target, at) => {
      const copy = startCopy(split, (parallel[`target${at + 1}`] = []), flow, !stopsAtFault);
      if (iterations) flow.emit(copy, tag, { setVariable: { CLONED_ITERATION_INDEX: at + 1 } });
      return runTarget(target, copy, flow);
    }),
  );
};

/** Here an aggregate only ever sees the copies of one message, so all that is left of `correlateOn` is its test. */
function correlate(tag: Tag | undefined, end: End, flow: Flow): void {
  const written = tag?.required('expression');
  if (!tag || !written || written === '$body') return;
  if (/[=<>]|^\s*(boolean|not|contains|starts-with)\s*\(/.test(written.replace(/\[[^\]]*\]|'[^']*'/g, '')))
    tag.refuse('a condition in <correlateOn> is not supported; put the <aggregate> in a <filter>');
  const expression = translateExpression(written, tag, flow, { keepsNodes: true });
  const fail = { fail: 'a message to aggregate has nothing to correlate on', kind: 'bad-reply' };
  flow.emit(end, tag, { if: `= exists(${formulaOf(expression)})`, else: [fail] });
}

function gatherOf(tag: Tag, complete: Tag, flow: Flow): Mapping {
  const condition = tag.child('completeCondition');
  const count = condition?.child('messageCount');
  const written = complete.attribute('expression') ?? '$body/*[1]';
  const [select, isJson] = selection(written, complete, flow);
  const merge = (isJson && complete.attribute('aggregateElementType') === 'child') || undefined;
  complete.attribute('aggregateElementType');
  const enclosing = complete.attribute('enclosingElementProperty');
  const value = formulaOf(select);
  return {
    as: isJson ? 'json' : 'xml',
    // WSO2 takes an array of one for its item.
    select:
      isJson && !merge ? `= isArray(${value}) ? (length(${value}) < 2 ? ${value}[0] : ${value}) : ${value}` : select,
    merge,
    root: enclosing && placeholder(propertyLookup('default', enclosing, complete, flow) ?? "''"),
    first: count && enough(count, ['min', 'max'], flow),
    wait: condition && waitOf(condition, (seconds) => duration(seconds * 1000)),
    from: 'first',
  };
}

const aggregate: Mediator = (tag, end, flow) => {
  const [id, correlation] = [tag.attribute('id'), tag.child('correlateOn')];
  const chain = end.state.split?.chain ?? [];
  const open = chain.filter(({ kind }) => kind === 'open');
  const split = open.find((one) => !id || one.id === id) ?? (correlation && open[0]);
  if (!split) {
    if (correlation && chain.length === 0 && end.state.phase !== 'fault')
      tag.refuse(
        'gathering the messages of several calls is not supported; aggregate those of an <iterate> or a <clone>',
      );
    if (flow.splits.length === 0 && end.state.phase !== 'fault')
      flow.translation.report.note(tag.location, 'a message that no <iterate> or <clone> has copied passes this by');
    return void tag.done();
  }
  tag.reopen();
  if (split !== chain[0]) tag.refuse('the copies of an inner split reach this; aggregate those first');
  if ((split.aggregate ??= tag) !== tag)
    tag.refuse('the copies of one message reach a second <aggregate> here; put one in a sequence that all use');
  correlate(correlation, end, flow);
  const complete = tag.child('onComplete') ?? tag.refuse('<aggregate> needs an <onComplete>');
  keepType(tag, end, flow);
  gatherCopy(tag, end, flow);
  if (split.isGathered || (end.state.phase === 'fault' && split.state.phase !== 'fault')) return [];
  split.isGathered = true;
  split.step.gather = gatherOf(tag, complete, flow);
  const [after, key] = [afterCopies(split, end), complete.attribute('sequence')];
  if (key) return flow.enter(flow.translation.project.find('sequence', key, complete), after);
  if (complete.children.length > 0) return flow.run(complete, after);
  finish(after, flow);
  return [];
};

export const SPLITTING_MEDIATORS: Record<string, Mediator> = { iterate, clone, aggregate };
