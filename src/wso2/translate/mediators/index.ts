// Picks the translation for each mediator, and says what to do about one that has none.
import { suggestion } from '../../../config/suggest.js';
import { change, type Mediator } from '../flow.js';
import { isBlocking } from '../../project/usage.js';
import { aggregate } from './aggregating.js';
import { BRANCHING_MEDIATORS } from './branching.js';
import { CALLING_MEDIATORS } from './calling.js';
import { CONTENT_MEDIATORS } from './content.js';
import { settle } from './copies.js';
import { enrich } from './enriching.js';
import { HTTP_CONNECTOR } from './http-connector.js';
import { LOOPING_MEDIATORS } from './looping.js';
import { datamapper } from './mapping.js';
import { PROPERTY_MEDIATORS } from './properties.js';
import { SCRIPTING_MEDIATORS } from './scripting.js';
import { goesOnAfter, sendBeside } from './sending-on.js';
import { SENDING_MEDIATORS } from './sending.js';
import { SPLITTING_MEDIATORS } from './splitting.js';
import { TEMPLATE_MEDIATORS } from './templates.js';
import { TRANSFORMING_MEDIATORS } from './transforming.js';
import { store } from './store.js';

const MEDIATORS = new Map(
  Object.entries({
    ...BRANCHING_MEDIATORS,
    ...CONTENT_MEDIATORS,
    ...PROPERTY_MEDIATORS,
    ...SENDING_MEDIATORS,
    ...CALLING_MEDIATORS,
    ...HTTP_CONNECTOR,
    ...LOOPING_MEDIATORS,
    ...SCRIPTING_MEDIATORS,
    ...SPLITTING_MEDIATORS,
    ...TEMPLATE_MEDIATORS,
    ...TRANSFORMING_MEDIATORS,
    aggregate,
    enrich,
    datamapper,
    store,
  }),
);

const IN_A_SERVICE = 'move the logic into a service, and reach it with <call>';

const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/^(pojoCommand|spring|bean|ejb|rule)$/, `there is no Java, so write it as a <script>, or ${IN_A_SERVICE}`],
  [
    /^(dblookup|dbreport|dataServiceCall)$/,
    'there is no database driver, so put the query in a service, and <call> that',
  ],
  [/^(fastXSLT|xquery|smooks)$/, `use <xslt>, or ${IN_A_SERVICE}`],
  [/^transaction$/, 'there is no XA, so remove it and make the backend idempotent'],
  [/^throttle$/, 'use rateLimit in YAML'],
  [/^(oauthService|entitlementService)$/, 'use auth in YAML'],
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
  if (tag.name === 'send' && goesOnAfter(tag, end, flow)) return sendBeside(tag, end, flow, mediate);
  const translate = () => tag.translate(() => mediator(tag, end, flow));
  if (!end.state.split) return translate();
  const isSend = /^(send|loopback)$/.test(tag.name) && !tag.peek('receive');
  const ends = isSend ? flow.sendFrom(end, translate) : translate();
  const isCall = tag.name === 'call' || /^http\.(?!init)/.test(tag.name);
  for (const open of isCall && !isBlocking(tag) ? (ends ?? [end]) : [])
    if (!open.state.oneWay) change(open, { resumes: true });
  if (ends?.length === 0 && /^(send|drop|respond|loopback)$/.test(tag.name)) settle(end, flow);
  return ends;
};
