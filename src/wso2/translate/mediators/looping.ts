// foreach, in both its forms, and scatter-gather. Each gathers its own copies.
import { isJsonPath } from '../../../expressions/compile.js';
import { ownVariable } from '../../runtime/names.js';
import { formulaOf, wso2 } from '../expressions/formulas.js';
import { placeholder, plain, translateExpression } from '../expressions/index.js';
import { change, Split, type End, type Flow, type Mediator } from '../flow.js';
import { nameOfVariable } from '../lookups.js';
import type { Tag } from '../../project/tag.js';
import type { Mapping, Step } from '../translation.js';
import { afterCopies, apart, awaitCopies, finish, gatherCopy, sharedIn, startCopy } from './copies.js';
import { forgetType, keepType } from './formatting.js';
import { enough, selection, waitOf } from './gather.js';
import { duration } from './sending.js';
import { MOST_AT_ONCE, requireArray } from './splitting.js';
import { asElement, enrichStep, isOn } from './values.js';

const RESULTS = ownVariable('foreach_results');

/** Gives the ends at which the copy itself has run through its sequence. */
function runCopy(sequence: Tag, copy: End, flow: Flow): End[] {
  const { split } = copy.state;
  const ends = apart(flow, () => flow.enter(sequence, copy));
  const isOwn = ({ state }: End) => state.split === split && !(state.held && !state.held.oneWay);
  const own = ends.filter(isOwn);
  for (const open of ends) if (!own.includes(open)) finish(open, flow);
  return own;
}

/** The path that enrich can put an array back at. */
function placeOfArray(items: string, tag: Tag): string {
  const path = formulaOf(items).replace(/^body\(\)$/, '$');
  const isPlace = /^(\$|\$var\.[\w-]+)(\.[A-Za-z_]\w*|\[(\d+|'[^']*'|"[^"]*")\])*$/.test(path);
  return isPlace ? path : tag.refuse('results can go back only to a plain path to an array, such as $.items');
}

/** The steps that put the results where the items were. In XML that is at the end of the first one's parent. */
function putBack(items: string, isJson: boolean, tag: Tag): Step[] {
  const results = `$var.${RESULTS}`;
  if (isJson) {
    const to = placeOfArray(items, tag);
    const variable = /^\$var\.([\w-]+)$/.exec(to)?.[1];
    return [variable ? { setVariable: { [variable]: placeholder(results) } } : enrichStep({ from: results, to })];
  }
  const inVariable = items.replace(/^(\$var\.[\w-]+)\//, '$1/*/');
  const to = inVariable === items ? `(${items})[1]/..` : `${inVariable}/..`;
  const enrich = { from: `${results}/*/*`, to, action: 'child', first: true, removing: inVariable, keepXml: true };
  return [{ if: '$var.gathered > 0', then: [{ enrich }] }];
}

const inResults = (isJson: boolean) =>
  isJson ? { as: 'json', into: RESULTS } : { as: 'xml', select: '$body/*[1]', root: 'results', into: RESULTS };

/** The older form runs on the message itself, so the items share its properties and headers. */
function forEachInPlace(tag: Tag, end: End, flow: Flow): void {
  const { project, usage } = flow.translation;
  const [items, isJson] = selection(tag.required('expression'), tag, flow);
  const [key, id] = [tag.attribute('sequence'), tag.attribute('id')];
  const sequence = key ? project.find('sequence', key, tag) : tag.child('sequence');
  if (!sequence) tag.refuse('<foreach> needs a <sequence>');
  const [counter, original] = ['COUNTER', 'ORIGINAL_MESSAGE'].map((name) => `${id ? `${id}_` : ''}FOREACH_${name}`);
  if (usage.words.has(original as string)) flow.emit(end, tag, { setVariable: { [original as string]: '{{ /* }}' } });
  if (isJson) requireArray(items, tag, end, flow);
  else keepType(tag, end, flow);
  const goesOn = isOn(tag, 'continueLoopOnFailure');
  const steps: Step[] = goesOn ? [{ onFault: [isJson ? 'drop' : 'done'] }] : [];
  const step = { forEach: items, steps, counter, share: true, gather: inResults(isJson) };
  flow.emit(end, tag, step);
  const split = new Split('closed', step, end.state);
  const stopped = ownVariable(`foreach_stopped_${split.chain.length}`);
  let mayStop = false;
  // A dropped item is a result as it is. It ends the loop, and the items that are left have none.
  split.dropping = () => (goesOn ? ['done'] : ((mayStop = true), [{ setVariable: { [stopped]: true } }, 'done']));
  const ends = apart(flow, () => flow.enter(sequence, startCopy(split, steps, flow, false))).filter((open) => {
    const isOwn = open.state.split === split;
    if (!isOwn) finish(open, flow);
    return isOwn;
  });
  if (mayStop) {
    steps.unshift({ if: `$var.${stopped}`, then: ['drop'] });
    end.steps.push({ removeVariable: stopped });
  }
  const [last] = ends;
  if (ends.some(({ state }) => state.messageType !== last?.state.messageType))
    tag.refuse('messageType is set on only some ways through this loop; set it after the loop');
  for (const open of ends) gatherCopy(tag, open, flow);
  const { inForce, resumes } = end.state;
  if (last) end.state = { ...last.state, split: end.state.split, inForce, resumes };
  for (const one of putBack(items, isJson, tag)) flow.emit(end, tag, one);
  if (usage.words.has(counter as string))
    flow.emit(end, tag, { setVariable: { [counter as string]: '{{ $var.gathered }}' } });
}

/** The keys of a `gather` for the format that the newer mediators name. */
function resultFormat(tag: Tag): Mapping {
  const type = tag.required('result-content-type');
  if (type !== 'JSON' && type !== 'XML') tag.refuse('result-content-type must be JSON or XML');
  tag.attribute('result-enclosing-element');
  return type === 'JSON' ? { as: 'json' } : { as: 'xml', root: plain(tag.required('result-enclosing-element')) };
}

const concurrencyOf = (tag: Tag) => (tag.attribute('parallel-execution') === 'false' ? 1 : MOST_AT_ONCE);

const foreach: Mediator = (tag, end, flow) => {
  const collection = tag.attribute('collection');
  if (!collection) return forEachInPlace(tag, end, flow);
  const [items, isJson] = selection(collection, tag, flow);
  const sequence = tag.child('sequence') ?? tag.refuse('<foreach> needs a <sequence>');
  const keepsNone = isOn(tag, 'continue-without-aggregation');
  const isInPlace = !keepsNone && tag.attribute('update-original') !== 'false';
  const into = keepsNone || isInPlace ? undefined : nameOfVariable(tag.required('target-variable'), flow.translation);
  const gather: Mapping | false = into ? { ...resultFormat(tag), into } : isInPlace && inResults(isJson);
  const counting = tag.attribute('counter-variable');
  const counter = counting === undefined ? ownVariable('foreach_index') : nameOfVariable(counting, flow.translation);
  if (isJson) requireArray(items, tag, end, flow);
  if (!isJsonPath(items)) keepType(tag, end, flow);
  const steps: Step[] = [];
  const keepEnvelope = !isJson || undefined;
  const step = {
    forEach: items,
    steps,
    counter,
    keepEnvelope,
    concurrency: concurrencyOf(tag),
    share: sharedIn(flow),
    gather,
  };
  flow.emit(end, tag, step);
  const copy = startCopy(new Split('closed', step, end.state), steps, flow);
  if (!isJson) steps.push({ enrich: { to: '/*/soap11:Header | /*/soap12:Header', action: 'remove' } });
  for (const open of runCopy(sequence, copy, flow)) gatherCopy(tag, open, flow);
  if (isInPlace) for (const one of putBack(items, isJson, tag)) flow.emit(end, tag, one);
  if (into && gather && gather.as === 'xml') flow.emit(end, tag, asElement(into));
};

const scatterGather: Mediator = (tag, end, flow) => {
  const aggregation = tag.child('aggregation') ?? tag.refuse('<scatter-gather> needs an <aggregation>');
  const toVariable = tag.required('target').toLowerCase() === 'variable';
  const into = toVariable ? nameOfVariable(tag.required('target-variable'), flow.translation) : undefined;
  const gather: Mapping = {
    ...resultFormat(tag),
    select: selection(aggregation.required('expression'), aggregation, flow)[0],
    first: enough(aggregation, ['min-messages', 'max-messages'], flow),
    wait: waitOf(aggregation, duration),
    ...(into ? { into } : { from: 'last' }),
  };
  const written = aggregation.attribute('condition');
  const condition = written && wso2(`boolean(${formulaOf(translateExpression(written, aggregation, flow))})`);
  const parallel: Record<string, Step[]> = {};
  const step = { parallel, concurrency: concurrencyOf(tag), share: sharedIn(flow), gather };
  flow.emit(end, tag, step);
  const split = new Split('closed', step, end.state);
  const ends = tag
    .all('sequence')
    .flatMap((one, at) => runCopy(one, startCopy(split, (parallel[`sequence${at + 1}`] = []), flow), flow));
  for (const open of ends) {
    if (condition) flow.emit(open, aggregation, { if: condition, else: ['drop'] });
    gatherCopy(tag, open, flow);
  }
  awaitCopies(tag, split, end, flow);
  const after = afterCopies(split, into ? end : (ends.at(-1) ?? end));
  change(after, { resumes: end.state.resumes });
  if (into && gather.as === 'xml') flow.emit(after, tag, asElement(into));
  if (!into) forgetType(tag, after, flow);
  if (!into && gather.as === 'xml') change(after, { messageType: 'application/xml' });
  return [after];
};

export const LOOPING_MEDIATORS: Record<string, Mediator> = { foreach, 'scatter-gather': scatterGather };
