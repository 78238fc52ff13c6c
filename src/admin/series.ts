// Metrics whose values are read at each scrape, so that a call never touches prom-client.
import type { Metric, Registry } from 'prom-client';
import { LATENCY_BOUNDS, type Latencies } from '../telemetry/latencies.js';

type Labels = Record<string, string | number>;

export interface Series {
  readonly labels: Labels;
  readonly value: number;
  /** What a histogram adds to its name. */
  readonly suffix?: string;
}

export type MetricType = 'counter' | 'gauge' | 'histogram';

/** A metric's name is given without `replyway_`. */
export type Define = (type: MetricType, name: string, help: string, read: () => Series[] | Promise<Series[]>) => void;

export function definerFor(registry: Registry): Define {
  return (type, shortName, help, read) => {
    const name = `replyway_${shortName}`;
    const named = ({ labels, value, suffix = '' }: Series) => ({ metricName: name + suffix, labels, value });
    const get = async () => ({ name, help, type, values: (await read()).map(named) });
    registry.registerMetric({ name, get } as unknown as Metric);
  };
}

/** One series, or none where the value is not known. */
export const single = (value: number | boolean | undefined, labels: Labels = {}): Series[] =>
  value === undefined ? [] : [{ labels, value: Number(value) }];

export const labelled = (outer: Labels, series: Series[]): Series[] =>
  series.map((one) => ({ ...one, labels: { ...outer, ...one.labels } }));

/** A series for each count. Those of `expected` are there from zero, or `rate()` would miss the first of each. */
export function countsBy<Key extends string | number>(
  label: string,
  counts: Iterable<readonly [Key, number]>,
  expected: readonly Key[] = [],
): Series[] {
  const all = new Map([...expected.map((key) => [key, 0] as const), ...counts]);
  return [...all].map(([key, value]) => ({ labels: { [label]: key }, value }));
}

export function histogramOf({ buckets, totalMilliseconds }: Latencies): Series[] {
  let count = 0;
  const cumulative = [...buckets].map((calls, at) => {
    const bound = LATENCY_BOUNDS[at];
    return { suffix: '_bucket', labels: { le: bound ? bound / 1000 : '+Inf' }, value: (count += calls) };
  });
  return [
    ...cumulative,
    { suffix: '_sum', labels: {}, value: totalMilliseconds / 1000 },
    { suffix: '_count', labels: {}, value: count },
  ];
}
