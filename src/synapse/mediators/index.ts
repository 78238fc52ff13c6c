import { suggestion } from '../../config/suggest.js';
import type { Mediator } from '../flow.js';
import { BRANCHING_MEDIATORS } from './branching.js';
import { CALLING_MEDIATORS } from './calling.js';
import { CONTENT_MEDIATORS } from './content.js';
import { HTTP_CONNECTOR } from './http-connector.js';
import { PROPERTY_MEDIATORS } from './properties.js';
import { SENDING_MEDIATORS } from './sending.js';
import { store } from './store.js';

const MEDIATORS = new Map(
  Object.entries({
    ...BRANCHING_MEDIATORS,
    ...CONTENT_MEDIATORS,
    ...PROPERTY_MEDIATORS,
    ...SENDING_MEDIATORS,
    ...CALLING_MEDIATORS,
    ...HTTP_CONNECTOR,
    store,
  }),
);

const IN_A_SERVICE = 'move the logic into a service, and reach it with <call>';

const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/^(script|class|pojoCommand|spring|bean|ejb|rule|dblookup|dbreport|dataServiceCall)$/, IN_A_SERVICE],
  [
    /^(xslt|fastXSLT|xquery|datamapper|smooks|enrich|jsontransform)$/,
    `build the payload with <payloadFactory>, or ${IN_A_SERVICE}`,
  ],
  [
    /^(clone|iterate|aggregate|foreach|scatter-gather)$/,
    'use one <call> after another, or gather replies from a topic in YAML',
  ],
  [/^transaction$/, 'there is no XA, so remove it and make the backend idempotent'],
  [/^throttle$/, 'use rateLimit in YAML'],
  [/^(oauthService|entitlementService)$/, 'use auth in YAML'],
  [/^(call-template|template)$/, 'use a named sequence, and pass it properties'],
  [/^validate$/, 'test what matters with <filter>, or leave it to the backend'],
  [/\./, 'of the connectors, only http is; <call> the service through its own HTTP API, or leave this on WSO2'],
];

/** Why an element is refused, and what to do instead. */
export function refusalOf(name: string): string {
  const advice = ADVICE.find(([names]) => names.test(name))?.[1];
  const guess = suggestion(name, [...MEDIATORS.keys()]);
  return `<${name}> is not supported${!advice && guess.endsWith('?') ? guess : `; ${advice ?? IN_A_SERVICE}`}`;
}

export const mediate: Mediator = (tag, end, flow) => {
  const mediator = MEDIATORS.get(tag.name) ?? tag.refuse(refusalOf(tag.name));
  return tag.translate(() => mediator(tag, end, flow));
};
