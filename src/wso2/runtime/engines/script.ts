// WSO2's script mediator. Only workers load this.
import { placeIn, type Documents } from '../../../mediation/documents.js';
import { compileEach, compileExpression } from '../../../expressions/compile.js';
import type { XPathSettings } from '../../../expressions/expression.js';
import { compileValue, type Assigned } from '../../../expressions/template.js';
import { loadLibxml2 } from '../../../formats/xml/libxml2.js';
import type { Work } from '../../../expressions/scene.js';
import { scriptFault } from '../../../mediation/engines/script-faults.js';
import { MessageContext, serviceLog, type ContextChanges } from './message-context.js';
import { compileScript, newGlobals } from './sandbox.js';

export interface ScriptSpec {
  readonly documents: Documents;
  readonly function?: string;
  readonly arguments?: readonly Assigned[];
  readonly settings?: Readonly<Record<string, Assigned>>;
  readonly properties?: Readonly<Record<string, string>>;
  readonly variables?: Readonly<Record<string, string>>;
  readonly result?: 'body' | 'variable' | 'none';
  readonly into?: string;
}

/** The script comes first, and then what it includes, as in WSO2. */
export const compileScripts = (documents: Documents) =>
  Object.entries(documents.texts).map(([url, text]) => compileScript(text, url, documents));

export async function loadScript(
  { documents, function: name, result, into, ...spec }: ScriptSpec,
  xpath: XPathSettings,
): Promise<Work<void, ContextChanges & { isFalse: boolean }>> {
  const scripts = compileScripts(documents);
  const given = await Promise.all((spec.arguments ?? []).map((one) => compileValue(one, xpath)));
  const properties = await compileEach(spec.properties, compileExpression, xpath);
  const settings = await compileEach(spec.settings, compileValue, xpath);
  await loadLibxml2();

  return (scene) => {
    const { globals, parse } = newGlobals();
    const known = new Map(properties.map(([key, read]) => [key, read(scene)]));
    const mc = new MessageContext(scene, { known, parse, renamed: spec.variables ?? {} });
    const values = given.map((read) => MessageContext.argumentFor(mc, read(scene)));
    if (spec.settings)
      values.push(
        Object.fromEntries(settings.map(([key, read]) => [key, MessageContext.argumentFor(mc, read(scene))])),
      );
    const log = serviceLog();
    Object.assign(globals, { print: log.info, console: { ...log, log: log.info } }, name ? {} : { mc });
    try {
      let [returned] = scripts.map((script): unknown => script.runInContext(globals));
      if (name) {
        const main: unknown = globals[name];
        if (typeof main !== 'function')
          throw new Error(`${placeIn(documents, documents.main)} has no function ${name}`);
        returned = (main as (...values: unknown[]) => unknown)(mc, ...values);
      }
      if (result && result !== 'none' && (returned === undefined || returned === null))
        throw new Error('the function returned nothing');
      if (result === 'body') mc.setPayloadJSON(returned);
      if (result === 'variable') mc.setVariable(into as string, returned);
      return { ...MessageContext.changesIn(mc), isFalse: !result && returned === false };
    } catch (error) {
      throw scriptFault(error, documents);
    }
  };
}
