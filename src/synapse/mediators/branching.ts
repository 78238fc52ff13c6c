import { patternOf, translateExpression } from '../expressions.js';
import type { End, Flow, Mediator } from '../flow.js';
import type { Tag } from '../tag.js';
import type { Step } from '../translation.js';

/** Translates one branch into `steps`. With no tag, the branch is empty. */
function branch(tag: Tag | undefined, steps: Step[], { state }: End, flow: Flow): End[] {
  const start = { steps, state };
  const key = tag?.attribute('sequence');
  if (tag && key) return runNamed(key, tag, start, flow);
  return tag ? flow.run(tag, start) : [start];
}

const filter: Mediator = (tag, end, flow) => {
  const source = tag.attribute('source');
  const [then, otherwise]: [Step[], Step[]] = [[], []];
  const condition = flow.translation.report.attempt(() => ({
    if: translateExpression(source ?? tag.required('xpath'), tag, flow),
    matches: source ? patternOf(tag, 'regex') : undefined,
  }));
  flow.emit(end, tag, { if: "''", ...condition, then, else: otherwise });
  const [thenTag, elseTag] = [tag.child('then'), tag.child('else')];
  const ends = [
    ...branch(thenTag ?? (elseTag ? undefined : tag), then, end, flow),
    ...branch(elseTag, otherwise, end, flow),
  ];
  return flow.join(end, ends);
};

const choose: Mediator = (tag, end, flow) => {
  const source = translateExpression(tag.required('source'), tag, flow);
  const cases = tag.all('case').map((one) => {
    const pattern = patternOf(one, 'regex');
    return { one, written: { [/^[\w -]*$/.test(pattern) ? 'equals' : 'matches']: pattern, then: [] as Step[] } };
  });
  const otherwise: Step[] = [];
  flow.emit(end, tag, { switch: source, cases: cases.map(({ written }) => written), default: otherwise });
  const ends = cases.flatMap(({ one, written }) => branch(one, written.then, end, flow));
  return flow.join(end, [...ends, ...branch(tag.child('default'), otherwise, end, flow)]);
};

/** The sequence keeps its name, unless its branches end in states that the steps after it must tell apart. */
function runNamed(key: string, user: Tag, end: End, flow: Flow): End[] {
  const sequence = flow.translation.project.find('sequence', key, user);
  const own: End = { steps: [], state: end.state };
  const ends = flow.enter(sequence, own);
  if (ends.some((open) => open !== own)) {
    end.steps.push(...own.steps);
    return ends;
  }
  const name = key.replace(/^.*[/:]|\.xml$/g, '');
  if (own.steps.length > 0) end.steps.push({ sequence: flow.translation.sequenceName(name, own.steps) });
  return flow.join(end, ends);
}

const isOutgoing = ({ state }: End) => state.phase === 'response' || state.isResponse === true;

export const BRANCHING_MEDIATORS: Record<string, Mediator> = {
  filter,
  switch: choose,
  sequence(tag, end, flow) {
    const key = tag.attribute('key');
    tag.attribute('name');
    return key ? runNamed(key, tag, end, flow) : flow.enter(tag, end);
  },
  in: (tag, end, flow) => flow.run(tag, end, isOutgoing(end) ? [] : tag.children),
  out: (tag, end, flow) => flow.run(tag, end, isOutgoing(end) ? tag.children : []),
};
