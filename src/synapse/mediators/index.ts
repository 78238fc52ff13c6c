import { suggestion } from '../../config/suggest.js';
import type { Mediator } from '../flow.js';
import { BRANCHING_MEDIATORS } from './branching.js';
import { CALLING_MEDIATORS } from './calling.js';
import { CONTENT_MEDIATORS } from './content.js';
import { HTTP_CONNECTOR } from './http-connector.js';
import { PROPERTY_MEDIATORS } from './properties.js';
import { SENDING_MEDIATORS } from './sending.js';

const MEDIATORS = new Map(
  Object.entries({
    ...BRANCHING_MEDIATORS,
    ...CONTENT_MEDIATORS,
    ...PROPERTY_MEDIATORS,
    ...SENDING_MEDIATORS,
    ...CALLING_MEDIATORS,
    ...HTTP_CONNECTOR,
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
    /^(store|messageStore|messageProcessor)$/,
    'send to a queue with OUT_ONLY, and consume it with a JMS proxy, which retries and keeps dead letters',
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
  [/^task$/, 'have a scheduler call the proxy'],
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
