// A `forEach` whose only step is a JSON template maps a list. Its items then need no branch, and mostly no text of their own.
import type { Message, Payload } from '../../../proxy/message.js';
import { compileExpression, isJsonPath } from '../../../expressions/compile.js';
import type { XPathSettings } from '../../../expressions/expression.js';
import { compilePayloadTemplate, givesValidJson } from '../../../expressions/payload-template.js';
import { Scene, type Snapshot, type Work } from '../../../expressions/scene.js';
import type { Value } from '../../../expressions/values.js';
import { costOfPower, highest, powerOf, type Cost } from '../../../formats/cost.js';
import { mayBeInexact, valueAt, writeJson, type Json, type JsonPath, type ParsedJson } from '../../../formats/json.js';
import { onPayload } from '../../payload-work.js';
import { withPayload, initialState } from '../../runtime/message-state.js';
import { textPayload } from '../../runtime/payloads.js';
import type { Steps } from '../../step-kind.js';
import { demandOf } from '../../workers/demand.js';
import { payload, templateOf } from '../message/payload.js';
import { combined, contentTypeOf, itemsOf, partsOf, textsOf, type JsonParts } from './items.js';

const JSON_TYPE = 'application/json';

/** Each item of XML is written and parsed again, so thousands of tiny ones are too many for the main thread. */
const COST_OF_XML_ITEMS = 'quadratic';

export interface MappingSpec {
  readonly forEach: string;
  readonly counter: string;
  readonly template: string;
}

/** The template of these steps, if they are one `payload` that does nothing but give JSON. */
export function soleJsonTemplateOf([first, ...others]: Steps): string | undefined {
  const step = first === undefined || others.length > 0 ? undefined : payload.match(first);
  if (!step || step.into !== undefined || step.keepParts) return undefined;
  const { template, contentType } = templateOf(step);
  return contentType === JSON_TYPE && givesValidJson(template) ? template : undefined;
}

/** One item of a list. Only a template that reads more than its texts needs the list's exact form. */
class JsonItem implements ParsedJson {
  constructor(
    readonly value: Json,
    private readonly list: JsonParts,
    private readonly index: number,
  ) {}

  get exact(): Json {
    return this.list.exactParts()[this.index] as Json;
  }

  exactPart(part: Json, path: JsonPath): Json {
    return mayBeInexact(part) ? (valueAt(this.exact, path) as Json) : part;
  }
}

/** Shows the template one item after another, as a branch would. */
class ItemSnapshot implements Snapshot {
  readonly requestId;
  readonly http;
  readonly isReply;
  readonly fault;
  readonly maxBody;
  readonly followsWso2;
  readonly variables: Map<string, Value>;
  parsedPayload: ParsedJson | undefined;
  #message: Message | undefined;

  constructor(private readonly whole: Snapshot) {
    this.requestId = whole.requestId;
    this.http = whole.http;
    this.isReply = whole.isReply;
    this.fault = whole.fault;
    this.maxBody = whole.maxBody;
    this.followsWso2 = whole.followsWso2;
    this.variables = new Map(whole.variables);
  }

  get message(): Message {
    return (this.#message ??= this.#messageWith(
      textPayload(writeJson((this.parsedPayload as ParsedJson).exact), JSON_TYPE),
    ));
  }

  showJson(item: ParsedJson): void {
    this.parsedPayload = item;
    this.#message = undefined;
  }

  showPayload(item: Payload): void {
    this.#message = this.#messageWith(item);
  }

  #messageWith(item: Payload): Message {
    return withPayload(initialState(this.whole.message), item).message;
  }
}

/** The items share out the payload, but each reads a variable, a header or the query whole. */
function costOfMapping(template: string): Cost {
  const { cost, variables, facts } = demandOf({ templates: [template] });
  return costOfPower(Math.max(1, powerOf(cost)) + Number(variables.length + facts.length > 0));
}

export async function compileMapping(
  { forEach, counter, template }: MappingSpec,
  xpath: XPathSettings,
): Promise<Work<void, Payload>> {
  const expression = await compileExpression(forEach, xpath);
  const fill = await compilePayloadTemplate({ template, contentType: JSON_TYPE }, xpath);
  const selectsJson = isJsonPath(forEach);
  return onPayload(highest([costOfMapping(template), selectsJson ? 'linear' : COST_OF_XML_ITEMS]), (scene) => {
    const found = partsOf(expression(scene), selectsJson, scene);
    const item = new ItemSnapshot(scene.run);
    const resultAt = (index: number) => {
      item.variables.set(counter, index);
      return Scene.runSync(fill, item);
    };
    if (found.format === 'json') {
      const texts = textsOf(scene, found.parts, (part, index) => {
        item.showJson(new JsonItem(part, found, index));
        return resultAt(index);
      });
      return textPayload(`[${texts.join()}]`, JSON_TYPE);
    }
    const items = itemsOf(found, scene);
    const texts = textsOf(scene, items.texts, (text, index) => {
      item.showPayload(textPayload(text, contentTypeOf(items, index)));
      return resultAt(index);
    });
    return combined(scene, { format: 'xml', texts, labels: [] });
  });
}
