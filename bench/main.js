// npm run bench -- [--cases REGEX] [--contestants REGEX] [--rounds N] [--seconds N] [--warm-up N]
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { CONTESTANTS, enter, RESULTS } from './contestants.js';
import { setKafkaStage } from './kafka/stage.js';
import { setRabbitStage } from './rabbit-stage.js';
import { chart, GROUPS, KAFKA_GROUPS, report, table } from './report.js';
import { setStage } from './stage.js';
import { warm } from './warm-up.js';

const option = (value) => ({ type: 'string', default: value });
const { values } = parseArgs({
  options: {
    cases: option(''),
    contestants: option(''),
    rounds: option('3'),
    seconds: option('3'),
    'warm-up': option('30'),
  },
});
const [rounds, seconds, warmUp] = [values.rounds, values.seconds, values['warm-up']].map(Number);
const matches = (pattern, name) => new RegExp(pattern, 'i').test(name);
const median = (numbers) => numbers.toSorted((one, other) => one - other)[Math.floor(numbers.length / 2)];
const results = { cases: {}, launches: {} };

/** Each round starts with another contestant, so that none always follows the same one. */
async function alternate(contestants, load) {
  const runs = contestants.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < contestants.length; turn++) {
      const index = (round + turn) % contestants.length;
      // A process that has been idle takes a moment to get back to speed.
      if (!load.isSlow) await contestants[index].measure({ ...load, seconds: 1 });
      runs[index].push(await contestants[index].measure(load));
    }
  }
  const summary = (own) => ({
    ...Object.fromEntries(Object.keys(own[0]).map((key) => [key, median(own.map((run) => run[key]))])),
    errors: own.reduce((sum, run) => sum + run.errors, 0),
    rates: own.map((run) => run.rate),
  });
  return Object.fromEntries(contestants.map(({ name }, index) => [name, summary(runs[index])]));
}

/** Runs a group of cases on one process of each contestant. */
async function runGroup(stage, group, names) {
  const cases = group
    .filter((one) => matches(values.cases, one.title))
    .map((one) => ({ ...one, names: names.filter((name) => one.entrants.test(name)) }))
    .filter((one) => one.names.length > 0);
  const contestants = [];
  for (const name of new Set(cases.flatMap((one) => one.names))) {
    const contestant = await enter(
      name,
      stage,
      group[0].scenario,
      Math.max(...group.map(({ callers }) => callers)),
      group[0].feature,
    );
    contestants.push(contestant);
  }
  for (const one of cases) {
    const entrants = contestants.filter(({ name }) => one.names.includes(name));
    const warmUps = {};
    for (const entrant of entrants) warmUps[entrant.name] = await warm(entrant, one, one === cases[0] ? warmUp : 0);
    const rows = await alternate(entrants, { ...one, seconds: one.isSlow ? 9 : seconds });
    for (const name in rows) rows[name].warmUp = warmUps[name];
    results.cases[one.title] = { ...results.cases[one.title], ...rows };
    console.log(`\n${one.title}\n${table(rows)}`);
  }
  await Promise.all(contestants.map(({ stop }) => stop()));
}

async function timeLaunches(stage, names) {
  const times = names.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, name] of names.entries()) {
      const { launch, stop } = await enter(name, stage, 2);
      times[index].push(launch);
      await stop();
    }
  }
  for (const [index, name] of names.entries()) results.launches[name] = median(times[index]);
}

async function play(stage, isOnStage) {
  const names = Object.keys(CONTESTANTS).filter((name) => isOnStage(name) && matches(values.contestants, name));
  for (const group of GROUPS) await runGroup(stage, group, names);
  if (matches(values.cases, 'launch')) await timeLaunches(stage, names);
}

const hasChosenCase = (groups) => groups.flat().some(({ title }) => matches(values.cases, title));

if (hasChosenCase(GROUPS) || matches(values.cases, 'launch')) {
  const stage = await setStage();
  await play(stage, (name) => !name.includes('RabbitMQ'));
  if (matches(values.contestants, 'Replyway, RabbitMQ')) {
    const rabbitStage = await setRabbitStage(stage);
    await play(rabbitStage, (name) => name.includes('RabbitMQ')).finally(rabbitStage.stop);
  }
  await stage.stop();
}
if (hasChosenCase(KAFKA_GROUPS)) {
  const stage = await setKafkaStage();
  const names = Object.keys(stage.contestants).filter((name) => matches(values.contestants, name));
  for (const group of KAFKA_GROUPS) await runGroup(stage, group, names);
  await stage.stop();
}

const text = report(results);
await writeFile(join(RESULTS, 'report.md'), text);
await writeFile(join(RESULTS, 'results.json'), JSON.stringify(results, undefined, 2));
await writeFile(join(RESULTS, 'performance.svg'), chart(results));
console.log(`\n${text}\nThe report and its chart are in ${RESULTS}.`);
