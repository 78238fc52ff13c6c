// A send that waits for a reply, where mediation goes on to more than a log or a property. The two become branches.
import { change, type End, type Flow, type Mediator } from '../flow.js';
import type { Tag } from '../../project/tag.js';
import { apart, finish, goOnBeside } from './copies.js';
import { whyUnheard } from './sending.js';

/** These can follow a send that is held back, since they need no message of their own. */
const HARMLESS = /^(log|property|propertyGroup|header|variable|payloadFactory|drop|loopback|out)$/;
const CONTAINERS = /^(filter|then|else|switch|case|default|in|sequence|template)$/;

function needsMessage(tag: Tag, flow: Flow, seen: Set<Tag>): boolean {
  if (HARMLESS.test(tag.name) || tag.name === 'parameter' || seen.has(tag)) return false;
  seen.add(tag);
  const { project } = flow.translation;
  const isTemplate = tag.name === 'call-template';
  if (!isTemplate && !CONTAINERS.test(tag.name)) return true;
  const key = isTemplate ? tag.peek('target') : (tag.peek('key') ?? tag.peek('sequence'));
  const named = key ? project.named(isTemplate ? 'template' : 'sequence', key) : tag;
  return named?.children.some((child) => needsMessage(child, flow, seen)) ?? false;
}

export function goesOnAfter(send: Tag, end: End, flow: Flow): boolean {
  const { phase, oneWay, split, to } = end.state;
  if (phase !== 'request' || oneWay || (split && split.kind !== 'parent') || whyUnheard(end, flow)) return false;
  if (send.children.length === 0 && !to) return false;
  const following = flow.following.toReversed().flat();
  const last = following.findIndex(({ name }) => /^(drop|loopback|respond)$/.test(name));
  const seen = new Set<Tag>();
  return following.slice(0, last < 0 ? undefined : last + 1).some((tag) => needsMessage(tag, flow, seen));
}

/** `mediate` translates the send itself, as that of a copy. */
export function sendBeside(tag: Tag, end: End, flow: Flow, mediate: Mediator): End[] {
  const going = goOnBeside(tag, end, flow, 'sent', (copy) => {
    for (const open of apart(flow, () => mediate(tag, copy, flow)) ?? [copy]) finish(open, flow);
  });
  change(going, { hasSent: true });
  return [going];
}
