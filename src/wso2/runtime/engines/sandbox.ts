// Runs scripts as WSO2 does: as plain scripts, not modules. Only workers load this.
import { createContext, Script, type Context } from 'node:vm';
import { reasonOf } from '../../../proxy/fault.js';
import { placeIn, type Documents } from '../../../mediation/documents.js';

/** Under Rhino and Nashorn a property's text is a Java string, and scripts use these methods of it. */
const JAVA_STRINGS = new Script(`
  for (const [name, value] of Object.entries({
    equals(other) { return String(this) === other; },
    equalsIgnoreCase(other) { return other != null && this.toLowerCase() === String(other).toLowerCase(); },
    contains(part) { return this.includes(part); },
    isEmpty() { return this.length === 0; },
  })) Object.defineProperty(String.prototype, name, { value, writable: true, configurable: true });
  JSON.parse`);

/** Throws with the line of a mistake. */
export function compileScript(source: string, url: string, documents: Documents): Script {
  try {
    return new Script(source, { filename: url });
  } catch (error) {
    const line = /^.*:(\d+)$/m.exec(String((error as Error).stack))?.[1];
    throw new Error(`${placeIn(documents, url, line)}: ${reasonOf(error)}`);
  }
}

/** Globals for one call, so that no call sees another's. What `parse` makes is an Array or an Object to the script. */
export function newGlobals(): { globals: Context; parse: (json: string) => unknown } {
  const globals = createContext();
  return { globals, parse: JAVA_STRINGS.runInContext(globals) as (json: string) => unknown };
}
