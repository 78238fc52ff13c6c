const SCENARIOS = {
  1: 'Queue to HTTP',
  2: 'HTTP to queue',
  3: 'Queue to queue',
  4: 'One-way, HTTP to persistent queue',
  5: 'One-way, persistent queue to HTTP',
};
const SIZES = { 1024: '1 KiB', 102_400: '100 KiB', 1_048_576: '1 MiB' };

const count = (number, digits = 0) =>
  number.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits });

function caseOf(scenario, bytes, callers, entrants, isSlow = false) {
  const who =
    scenario === 5
      ? `a backlog of ${count(callers)}`
      : `${count(callers)} ${isSlow ? 'waiting ' : ''}caller${callers > 1 ? 's' : ''}`;
  return { title: `${SCENARIOS[scenario]}, ${SIZES[bytes]}, ${who}`, scenario, bytes, callers, entrants, isSlow };
}

/** Each group has fresh processes. Its heaviest cases come last, because a process keeps the memory that they take. */
export const GROUPS = [
  [
    ...[64, 1].map((callers) => caseOf(2, 1024, callers, /./)),
    ...[102_400, 1_048_576].map((bytes) => caseOf(2, bytes, 16, /^(?!.*RabbitMQ)/)),
  ],
  ...[1, 3].map((scenario) => [64, 1].map((callers) => caseOf(scenario, 1024, callers, /Replyway|Camel/))),
  [caseOf(4, 1024, 64, /OpenWire|tuned/)],
  [caseOf(5, 1024, 1000, /OpenWire|tuned/)],
  // Camel and Spring hold a thread for each waiting caller. With 10,000 threads on two cores, Camel served nobody.
  [caseOf(2, 1024, 1000, /OpenWire|STOMP|AMQP|tuned|floor/, true)],
  [caseOf(2, 1024, 10_000, /OpenWire|STOMP|AMQP|floor/, true)],
];

const FEATURES = {
  xpath: 'XPath routing',
  jsonpath: 'JSONPath routing',
  template: 'A template',
  convert: 'XML to JSON',
  validate: 'Validating JSON',
  xsd: 'Validating XML',
  transform: 'JSONata',
  xslt: 'XSLT',
  each: 'forEach',
  http: 'HTTP to HTTP',
  idempotent: 'An idempotency key',
  async: 'An async call',
};

const UP_TO_100_KIB = /^(validate|xsd|transform|xslt|each)$/;

/** A group for each feature. Camel has no async calls. */
const MEDIATION = Object.entries(FEATURES).map(([feature, name]) =>
  Object.entries(SIZES)
    .filter(([bytes]) => bytes < 2 ** 20 || !UP_TO_100_KIB.test(feature))
    .map(([bytes, size]) => ({
      title: `Mediation: ${name}, ${size}`,
      scenario: 6,
      feature,
      bytes: Number(bytes),
      callers: bytes > 1024 ? 16 : 64,
      entrants: feature === 'async' ? /OpenWire/ : /OpenWire|tuned/,
    })),
);
GROUPS.push(...MEDIATION);

const kafkaCase = (title, scenario, callers, entrants) => ({
  title: `Kafka: ${title}`,
  scenario,
  bytes: 1024,
  callers,
  entrants,
});

export const KAFKA_GROUPS = [
  [kafkaCase('one-way, HTTP to topic, 1 KiB, 64 callers', 4, 64, /Replyway|Camel/)],
  [kafkaCase('one-way, topic to HTTP, 1 KiB, a backlog of 4,000', 5, 4000, /Replyway|Camel/)],
  [kafkaCase('one-way, topic to topic, 1 KiB, a backlog of 4,000', 7, 4000, /Replyway|Camel/)],
  [kafkaCase('request and reply, 1 KiB, 64 callers', 2, 64, /Replyway|Spring/)],
];

const [MAIN, SCENARIO_1, SCENARIO_3, SENDING, DRAINING, FEW_WAITING, MANY_WAITING] = GROUPS.map(([{ title }]) => title);
const [LARGE, LARGEST] = GROUPS[0].slice(-2).map(({ title }) => title);
const OURS = ['Replyway, OpenWire', 'Replyway, STOMP', 'Replyway, AMQP 1.0'];
const TUNED = 'Camel, tuned';

const markdown = (head, rows) =>
  [head, head.map((_, column) => (column ? '--:' : '---')), ...rows]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');

export function table(rows) {
  return markdown(
    [
      'bridge',
      'requests/s',
      'p50 ms',
      'p99 ms',
      'its CPU µs',
      "the stage's CPU µs",
      'resident MB',
      'errors',
      'warm-up s',
    ],
    Object.entries(rows).map(([name, { rate, p50, p99, cpu, stageCpu, rss, errors, warmUp }]) => [
      name,
      ...[count(rate), count(p50, 2), count(p99, 1), count(cpu), count(stageCpu), count(rss), count(errors)],
      `${warmUp.seconds}${warmUp.isSteady ? '' : ', still rising'}`,
    ]),
  );
}

const verdict = (value, sign, limit) =>
  Number.isNaN(value)
    ? 'not run'
    : `${count(value, 2)}${(sign === '≥' ? value >= limit : value <= limit) ? '' : ' **missed**'}`;

function targets({ cases, launches }) {
  const of = (title, name, key) => cases[title]?.[name]?.[key];
  const against = (title, peer, key) => (name) => of(title, name, key) / of(title, peer, key);
  const quickerCamel = Math.min(launches[TUNED], launches['Camel, as it comes'] ?? Infinity);
  const rows = [
    ['throughput, HTTP to queue', '≥', 2, against(MAIN, TUNED, 'rate')],
    ['throughput, queue to HTTP', '≥', 1.7, against(SCENARIO_1, TUNED, 'rate')],
    ['throughput, queue to queue', '≥', 1.3, against(SCENARIO_3, TUNED, 'rate')],
    ['throughput, 100 KiB', '≥', 1.4, against(LARGE, TUNED, 'rate')],
    ['throughput, 1 MiB', '≥', 1.4, against(LARGEST, TUNED, 'rate')],
    ['throughput, one-way to a persistent queue', '≥', 1.5, against(SENDING, TUNED, 'rate')],
    ['throughput, one-way from a persistent queue', '≥', 1.5, against(DRAINING, TUNED, 'rate')],
    ["the bridge's CPU a request", '≤', 0.4, against(MAIN, TUNED, 'cpu')],
    ['p99', '≤', 0.9, against(MAIN, TUNED, 'p99')],
    ['resident memory', '≤', 0.35, against(MAIN, TUNED, 'rss')],
    ['launch, against the quicker Camel', '≤', 0.25, (name) => launches[name] / quickerCamel],
    [
      'CPU a request, 10,000 waiting against 1,000',
      '≤',
      1.5,
      (name) => of(MANY_WAITING, name, 'cpu') / of(FEW_WAITING, name, 'cpu'),
    ],
    [
      'KB for each extra waiting caller',
      '≤',
      30,
      (name) => (of(MANY_WAITING, name, 'rss') - of(FEW_WAITING, name, 'rss')) / 9,
    ],
  ];
  return markdown(
    ['measure', 'target', ...OURS],
    rows.map(([measure, sign, limit, valueOf]) => [
      measure,
      `${sign} ${limit}`,
      ...OURS.map((name) => verdict(valueOf(name), sign, limit)),
    ]),
  );
}

/** The ratio of the medians, and the lowest and the highest of the rounds' own. */
function ratioWithSpread(ours, camel) {
  const ratios = ours.rates.map((rate, round) => rate / camel.rates[round]);
  return `${count(ours.rate / camel.rate, 2)} (${count(Math.min(...ratios), 2)} to ${count(Math.max(...ratios), 2)})`;
}

/** One row for each case that both Replyway over OpenWire and tuned Camel ran. */
function ratios({ cases }) {
  const rows = Object.entries(cases).flatMap(([title, { [OURS[0]]: ours, [TUNED]: camel }]) => {
    if (!ours || !camel) return [];
    const shares = ['cpu', 'rss'].map((key) => count(ours[key] / camel[key], 2));
    return [[title.replace('Mediation: ', ''), ratioWithSpread(ours, camel), ...shares]];
  });
  return markdown(['Replyway / tuned Camel', 'requests/s', 'its CPU', 'resident memory'], rows);
}

/** One row for each case on Kafka that Replyway and its peer both ran. */
function kafkaTargets({ cases }) {
  const rows = KAFKA_GROUPS.flat().flatMap(({ title }) => {
    const { 'Replyway, Kafka': ours, ...others } = cases[title] ?? {};
    const [peer] = Object.values(others);
    if (!ours || !peer) return [];
    const memory = verdict(ours.rss / peer.rss, '≤', 0.5);
    return [
      [
        title,
        verdict(ours.rate / peer.rate, '≥', 1.5),
        ratioWithSpread(ours, peer),
        count(ours.cpu / peer.cpu, 2),
        memory,
      ],
    ];
  });
  return markdown(['Replyway / its peer', 'throughput ≥ 1.5', 'requests/s', 'its CPU', 'resident memory ≤ 0.5'], rows);
}

export function report(results) {
  const launches = Object.entries(results.launches).map(([name, time]) => [name, count(time)]);
  return [
    `## Ratios, on Node ${process.versions.node}\n\n${ratios(results)}\n`,
    `## Targets\n\n${targets(results)}\n`,
    `## Targets on Kafka, for which Node 24 stands in for an older Node\n\n${kafkaTargets(results)}\n`,
    ...Object.entries(results.cases).map(([title, rows]) => `## ${title}\n\n${table(rows)}\n`),
    `## Launch to first reply\n\n${markdown(['bridge', 'ms'], launches)}\n`,
  ].join('\n');
}

/** The main case as three bar charts side by side. */
export function chart({ cases, launches }) {
  const rows = Object.entries(cases[MAIN] ?? {}).filter(([name]) => !name.includes('RabbitMQ'));
  const panels = {
    'requests a second (more is better)': rows.map(([, { rate }]) => rate),
    'resident MB (less is better)': rows.map(([, { rss }]) => rss),
    'ms to first reply (less is better)': rows.map(([name]) => launches[name] ?? 0),
  };
  const top = (row) => 62 + row * 26;
  const text = (x, y, content, more = '') => `<text x="${x}" y="${y}"${more}>${content}</text>`;
  const bars = Object.entries(panels).flatMap(([title, numbers], panel) => {
    const left = 150 + panel * 250;
    const bar = (number, row) => {
      const width = Math.round((number / Math.max(1, ...numbers)) * 180);
      const colour = OURS.includes(rows[row][0]) ? '#2563eb' : '#9ca3af';
      const box = `<rect x="${left}" y="${top(row)}" width="${width}" height="18" rx="2" fill="${colour}"/>`;
      return box + text(left + width + 6, top(row) + 14, count(number));
    };
    return [text(left, 50, title, ' fill="#4b5563"'), ...numbers.map(bar)];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="900" height="${top(rows.length) + 8}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(12, 24, MAIN, ' font-weight="bold" font-size="15"'),
    ...rows.map(([name], row) => text(12, top(row) + 14, name)),
    ...bars,
    '</svg>\n',
  ].join('\n');
}
