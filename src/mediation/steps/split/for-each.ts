// The `forEach` step, which runs steps on each item of a list.
import { andThen } from '../../../proxy/eventually.js';
import { Fault } from '../../../proxy/fault.js';
import type { Payload } from '../../../proxy/message.js';
import { onPayload } from '../../payload-work.js';
import { factsOf, type Branch, type BranchResult, type Keeping } from './branches.js';
import { compileGather, sizeOfPieces, type GatherRequest, type GatherSpec } from './combining.js';
import { compileExpression, isJsonPath } from '../../../expressions/compile.js';
import type { XPathSettings } from '../../../expressions/expression.js';
import { branchKeys, checkForking, evaluatedWith, gatherBranches, resultsOf, variablesGathered } from './gathering.js';
import { compileFrame, enterFrame, type Frame, type FrameSpec } from './item-frames.js';
import { combined, contentTypeOf, itemsOf, partsOf, sizeOfResults, type Items, type Results } from './items.js';
import { compileMapping, soleJsonTemplateOf, type MappingSpec } from './mapping.js';
import { textPayload, valueOfPayload } from '../../runtime/payloads.js';
import { untracedLoopFor } from '../../runtime/recorded-steps.js';
import type { Value } from '../../../expressions/values.js';
import type { Run, Step } from '../../runtime/run.js';
import type { Work } from '../../../expressions/scene.js';
import { setSoapAction } from '../../runtime/soap-action.js';
import { defineStep } from '../../step-kind.js';

/** The step has two pieces of work, which take the payload apart and put the results together, or else one that maps it. */
type Spec =
  { readonly map: MappingSpec } | { readonly split: FrameSpec } | { readonly gather: GatherSpec | false | undefined };

type FramedItems = Items & { readonly frame: Frame | undefined };

/** An item's result, and what its content type says that it is. */
interface LabelledText {
  readonly text: string;
  readonly format?: Results['labels'][number];
}

const DEFAULT_COUNTER = 'index';

export const forEach = defineStep({
  name: 'forEach',
  reference: [
    '`forEach: expression`',
    'runs `steps` [on each item](#splitting-and-combining) of a JSON array or each node that XPath selects. The results, in order, become the message',
  ],
  schema: (vocabulary) => ({
    forEach: vocabulary.name.describe('An expression that gives a JSON array, or XML nodes.'),
    steps: vocabulary.steps.describe('The steps for each item, which is their message.'),
    counter: vocabulary.name.default(DEFAULT_COUNTER).describe('The variable that counts the items from 0.'),
    concurrency: vocabulary.integer(1, 1000).default(1).describe('How many items are in progress at once.'),
    gatherFailures: vocabulary.flag
      .optional()
      .describe('An item that fails has its fault as its result, and the others go on.'),
    keepEnvelope: vocabulary.flag.optional().describe('Where the message is SOAP, each item is in its envelope.'),
    within: vocabulary.name
      .optional()
      .describe('Each item comes in the rest of the payload: at this JSONPath, or in the element at this XPath.'),
    ...branchKeys(vocabulary),
  }),
  holds: 'forks',
  branches: (step) => [[['steps'], step.steps]],
  listName: (_step, _path, index) => `item ${index}`,
  variables: (step) => [step.counter, ...variablesGathered(step)],
  evaluates: (step) => evaluatedWith(step.gather, { expressions: [step.forEach, step.within] }),
  // In one job, items would not run side by side, and one that had to be stopped would take the others with it.
  onlyComputes: (step) => step.concurrency === 1 && !step.gatherFailures && !guardsOwnIndex(step),
  sizeOfArgument: (request: Results | GatherRequest | undefined) =>
    !request ? 0 : 'asks' in request ? sizeOfPieces(request) : sizeOfResults(request),
  work: async (spec: Spec, xpath) =>
    (await compileWork(spec, xpath)) as Work<Results | GatherRequest | undefined, unknown>,
  async compile({ forEach, steps: written, counter, keepEnvelope, within, ...options }, tools) {
    checkForking(options);
    if (within !== undefined && options.gather === undefined) throw new Error('"within" needs "gather"');
    const takeApart = await tools.work({ split: { forEach, keepEnvelope, within } });
    const putTogether = await tools.work({ gather: options.gather });
    const steps = await tools.steps(written, 'steps');
    const needsBranches = keepEnvelope || options.gather !== undefined || options.gatherFailures || options.share;
    const template = needsBranches ? undefined : soleJsonTemplateOf(written);
    const keeping: Keeping<LabelledText | undefined> = {
      keep: labelled,
      sizeOf: (result) => result?.text.length ?? 0,
      limit: tools.maxBody,
    };
    const loop: Step = async (run) => {
      const items = (await takeApart(run, undefined)) as FramedItems;
      const { format, texts, frame } = items;
      const untraced = untracedLoopFor(run, texts);
      if (untraced) return untraced(run);
      function prepare(fork: Run, index: number) {
        const text = texts[index] as string;
        fork.setVariable(counter, index);
        return frame ? enterFrame(fork, text, frame) : fork.setPayload(textPayload(text, contentTypeOf(items, index)));
      }
      const branches = Array<Branch>(texts.length).fill({ steps, prepare });
      if (options.gather !== undefined) return gatherBranches(run, branches, options, putTogether, tools.maxBody);
      const kept = await resultsOf(run, branches, options, keeping);
      if (kept === 'respond') return kept;
      const given = kept.filter((result) => result !== undefined);
      const results = { format, texts: given.map(({ text }) => text), labels: given.map(({ format }) => format) };
      return keepResults(run, (await putTogether(run, results)) as Payload);
    };
    if (template !== undefined) {
      const map = await tools.work({ map: { forEach, counter, template } }, { templates: [template] });
      const mapping: Step = (run) => andThen(map(run, undefined), (results) => keepResults(run, results as Payload));
      // A trace shows each item, which only the loop can.
      return (run) => (run.exchange.recording ? loop : mapping)(run);
    }
    return guardsOwnIndex({ ...options, counter }) ? keepingOwnIndex(loop) : loop;
  },
});

const guardsOwnIndex = ({ share, counter }: { share?: unknown; counter: string }) =>
  share === true && counter === DEFAULT_COUNTER;

/** The count that a loop last handed back to each run, which is not a value of the user's. */
const countsLeft = new WeakMap<Run, Value>();

/** `share: true` hands the counter back too. Nobody chose its name, so it gives way to a variable that was there before. */
function keepingOwnIndex(loop: Step): Step {
  return async (run) => {
    const before = run.variables.get(DEFAULT_COUNTER);
    try {
      return await loop(run);
    } finally {
      if (before === undefined || before === countsLeft.get(run))
        countsLeft.set(run, run.variables.get(DEFAULT_COUNTER));
      else run.setVariable(DEFAULT_COUNTER, before);
    }
  };
}

function keepResults(run: Run, results: Payload): void {
  run.setPayload(results);
  setSoapAction(run, undefined);
}

function compileWork(spec: Spec, xpath: XPathSettings) {
  if ('map' in spec) return compileMapping(spec.map, xpath);
  if ('split' in spec) return compileSplit(spec.split, xpath);
  return spec.gather ? compileGather(spec.gather, xpath) : onPayload('linear', combined);
}

async function compileSplit(spec: FrameSpec, xpath: XPathSettings): Promise<Work<void, FramedItems>> {
  const expression = await compileExpression(spec.forEach, xpath);
  const frameOf = await compileFrame(spec, xpath);
  const selectsJson = isJsonPath(spec.forEach);
  return onPayload('linear', (scene) => {
    const items = itemsOf(partsOf(expression(scene), selectsJson, scene), scene);
    const isFramed = items.texts.length > 0 && (items.format === 'xml' || spec.within !== undefined);
    return { ...items, frame: isFramed ? frameOf(scene) : undefined };
  });
}

function labelled(result: BranchResult): LabelledText | undefined {
  if (result instanceof Fault) return { text: JSON.stringify(factsOf(result)), format: 'fault' };
  const value = result && valueOfPayload(result);
  return typeof value === 'string' ? { text: value } : value;
}
