// WSO2 makes its call even where a variable in the URL is empty or unset, which the bridge's own rules refuse.
import { splitUrl, variablesIn } from '../../../config/url-template.js';
import { SettingText } from '../../project/setting-text.js';
import type { Translation } from '../translation.js';
import { stepsOf, targetsOf, variablesSetIn } from '../walking.js';

/** `{?name}` leaves an unset variable out, and so an empty one cannot stand for it. */
const NAMED = /\{[;?&][^{}]*\}/g;

/** Lets the paths of targets have empty variables, and starts a service by emptying those that it never sets. */
export function allowEmptyVariables({ proxies, sequences, origins, report, neverSet }: Translation): void {
  for (const proxy of Object.values(proxies)) {
    const segments = variablesIn((proxy.from.http as string | undefined) ?? '');
    const set = variablesSetIn(stepsOf(proxy, sequences));
    const unset: Record<string, ''> = {};
    for (const target of targetsOf(proxy, sequences)) {
      if (!target.http || !('method' in target)) continue;
      const { path, query } = splitUrl(SettingText.of(target.http).value);
      // A segment of the route is never empty.
      const othersIn = (part: string) =>
        variablesIn(part.replace(NAMED, '')).filter((name) => !segments.includes(name));
      if (othersIn(path).length > 0) target.emptyInPath = true;
      for (const name of othersIn(path + query).filter((one) => set && !set.includes(one))) {
        unset[name] = '';
        if (!neverSet.has(name))
          report.note(origins.get(target), `nothing in this service sets {${name}}, so it is empty`);
      }
    }
    if (Object.keys(unset).length > 0) proxy.request.unshift({ setVariable: unset });
  }
}
