// The panels beside the proxies: connections, queues and reply consumers.
import { button, byId, element, keyed, pill, quiet, show } from './dom.js';
import { ageOf, backlog, duration, number } from './format.js';

const NOTABLE_SKEW = 2000;

function row(title, aside, ...below) {
  return element(
    'li',
    '',
    element('div', 'line', element('strong', '', title), element('span', 'end', aside)),
    ...below,
  );
}

const orElse = (rows, text) => (rows.length > 0 ? rows : element('li', 'quiet', text));
const linkPill = (problem) => (problem ? pill('bad', 'down') : pill('good', 'connected'));

export function showConnections({ brokers, resultStore }) {
  const rows = brokers.map(({ name, url, server, problem, clockSkew = 0 }) => {
    const skew = `Its clock is ${duration(Math.abs(clockSkew))} ${clockSkew > 0 ? 'ahead of' : 'behind'} ours.`;
    const warning = Math.abs(clockSkew) > NOTABLE_SKEW && element('p', 'note warn', skew);
    return row(name, linkPill(problem), quiet(problem ?? `${server} at ${url}`), warning);
  });
  const { description, problem } = resultStore;
  if (description !== 'memory')
    rows.push(row('results', linkPill(problem), quiet(problem ?? `Redis at ${description}`)));
  show(byId('connections'), orElse(rows, 'No broker is configured.'));
}

export function showReplyQueues({ replyQueues }) {
  const rows = replyQueues.map(({ description, proxies, pending, problem }) =>
    row(
      description,
      problem ? pill('bad', 'down') : `${number(pending)} pending`,
      quiet(problem ?? `for ${proxies.join(', ')}`),
    ),
  );
  show(byId('replies'), orElse(rows, 'No proxy waits for replies on a broker.'));
}

function figure(value, text, tone) {
  const cell = element('td', value === undefined ? 'quiet' : tone, value === undefined ? '–' : text());
  if (value === undefined) cell.title = 'The broker does not say.';
  return cell;
}

export function showQueues(queues, openLettersOf) {
  const hasSeveralBrokers = new Set(queues.map(({ broker }) => broker)).size > 1;
  const rows = queues.map((queue) => {
    const { broker, name, consumerGroup, role, proxies, messages, consumers } = queue;
    const holdsLetters = role === 'dead-letters';
    const title = holdsLetters ? button(name, () => openLettersOf(proxies[0]), 'link') : name;
    const made = element(
      'tr',
      '',
      element(
        'th',
        '',
        title,
        hasSeveralBrokers && element('span', 'quiet', ` on ${broker}`),
        consumerGroup && element('div', 'quiet', `group ${consumerGroup}`),
      ),
      figure(
        messages,
        () => [backlog(queue), ageOf(queue) && element('div', 'quiet', ageOf(queue))],
        holdsLetters && messages > 0 ? 'warn' : '',
      ),
      figure(consumers, () => number(consumers), !holdsLetters && consumers === 0 ? 'bad' : ''),
    );
    return keyed(`${broker} ${name} ${consumerGroup}`, made);
  });
  byId('queues-section').hidden = rows.length === 0;
  show(byId('queues'), rows);
}
