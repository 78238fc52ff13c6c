import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { bridgeOn, folderWith } from '../support/bridges.js';
import { root, run } from '../support/processes.js';
import { describeWith, privateBroker } from './support.js';

const RULES = join(root, 'config/prometheus-alerts.yaml');
const { rules } = parse(readFileSync(RULES, 'utf8')).groups[0];

// A value for each minute of an hour.
const always = (value) => `${value}x60`;
const growingBy = (step) => `0+${step}x60`;
const ONE_LATELY = '0x55 1x5';
const OFF_FOR_A_MINUTE = '1x59 0';

/** For each alert, series that must raise it, and series that must not. */
const CASES = {
  Down: [{ 'up{job="replyway"}': always(0) }, { 'up{job="replyway"}': OFF_FOR_A_MINUTE, 'up{job="other"}': always(0) }],
  NotReady: [{ replyway_ready: always(0) }, { replyway_ready: OFF_FOR_A_MINUTE }],
  ProxyDown: [
    { 'replyway_proxy_state{state="down",instance="a"}': always(1), 'replyway_proxy_state{state="down"}': always(0) },
    { 'replyway_proxy_state{state="down"}': always(0), 'replyway_proxy_state{state="degraded"}': always(1) },
  ],
  BrokerDown: [
    { 'replyway_broker_up{instance="a"}': always(0), 'replyway_broker_up{instance="b"}': always(1) },
    { replyway_broker_up: OFF_FOR_A_MINUTE },
  ],
  RedisDown: [{ replyway_result_store_up: always(0) }, { replyway_result_store_up: OFF_FOR_A_MINUTE }],
  CallsFailing: [
    { 'replyway_faults_total{kind="timeout"}': growingBy(6), replyway_requests_total: growingBy(100) },
    {
      'replyway_faults_total{kind="timeout"}': growingBy(4),
      'replyway_faults_total{kind="unauthorized"}': growingBy(50),
      replyway_requests_total: growingBy(100),
    },
  ],
  TargetFailing: [
    {
      'replyway_target_requests_total{outcome="5xx"}': growingBy(3),
      'replyway_target_requests_total{outcome="ok"}': growingBy(7),
    },
    {
      'replyway_target_requests_total{outcome="5xx"}': growingBy(1),
      'replyway_target_requests_total{outcome="4xx"}': growingBy(9),
    },
  ],
  DeadLetters: [{ replyway_dead_letters_total: ONE_LATELY }, { replyway_dead_letters_total: always(7) }],
  MessagesDropped: [{ replyway_dropped_messages_total: ONE_LATELY }, { replyway_dropped_messages_total: always(7) }],
  TapCopiesLost: [
    { 'replyway_tap_copies_total{outcome="dropped"}': ONE_LATELY },
    { 'replyway_tap_copies_total{outcome="sent"}': growingBy(5) },
  ],
  ScheduleFailing: [
    { replyway_last_failure_timestamp_seconds: always(100), replyway_last_success_timestamp_seconds: always(0) },
    {
      'replyway_last_failure_timestamp_seconds{instance="a"}': always(100),
      'replyway_last_success_timestamp_seconds{instance="a"}': always(0),
      'replyway_last_success_timestamp_seconds{instance="b"}': always(200),
    },
  ],
  ReloadRejected: [{ replyway_reload_rejected: ONE_LATELY }, { replyway_reload_rejected: OFF_FOR_A_MINUTE }],
  InstancesDiffer: [
    { 'replyway_info{instance="a",config_hash="1"}': always(1), 'replyway_info{config_hash="2"}': always(1) },
    { 'replyway_info{instance="a",config_hash="1"}': always(1), 'replyway_info{config_hash="1"}': always(1) },
  ],
};

function promtoolTest(alert, series, shouldFire) {
  const expr = `count(ALERTS{alertname="${alert}",alertstate="firing"})`;
  return {
    interval: '1m',
    input_series: Object.entries(series).map(([name, values]) => ({ series: name, values })),
    promql_expr_test: [{ expr, eval_time: '60m', exp_samples: shouldFire ? [{ labels: '{}', value: 1 }] : [] }],
  };
}

describeWith(['prometheus', 'promtool'], 'the alert rules', () => {
  it('each fire when they should, and not otherwise', async () => {
    const tests = rules.flatMap(({ alert }) => {
      const [raising, harmless] = CASES[alert.replace('Replyway', '')];
      return [promtoolTest(alert, raising, true), promtoolTest(alert, harmless, false)];
    });
    const folder = await folderWith({ 'cases.json': JSON.stringify({ rule_files: [RULES], tests }) });
    expect((await run('promtool', ['check', 'rules', RULES])).stdout).toContain('SUCCESS');
    expect((await run('promtool', ['test', 'rules', join(folder, 'cases.json')])).stdout).toContain('SUCCESS');
  });

  it('name only metrics and label values that a bridge has before its first call', async () => {
    const { admin } = await bridgeOn(privateBroker(), {
      front: { from: { http: '/' }, request: [{ tap: { queue: 'audit' } }], to: { queue: 'work' } },
      job: { from: { schedule: '0 0 1 1 *' }, to: { queue: 'work' } },
    });
    const { text } = await admin.get('/metrics');
    const selectors = rules.flatMap(({ expr }) => [...expr.matchAll(/(replyway_\w+)(?:\{\s*(\w+)[!=~]+"(.*)")?/g)]);
    expect(selectors.length).toBeGreaterThan(rules.length);
    for (const [, metric, label, values = ''] of selectors) {
      for (const value of values.split('|')) {
        expect(text).toMatch(new RegExp(`^${metric}${label ? `{.*${label}="${value}"` : '[{ ]'}`, 'm'));
      }
    }
  });
});
