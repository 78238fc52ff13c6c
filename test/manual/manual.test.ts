import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { root } from '../support/processes.js';
import { skipBecause } from '../support/sites.js';
import { needPackage, Unavailable } from '../support/system-packages.js';
import { blocksOf, newReader, page } from './reader.js';

describe('a reader, with ActiveMQ and the Spring service', async () => {
  try {
    await needPackage('default-jdk-headless', 'javac');
    for (const [name, command] of [
      ['maven', 'mvn'],
      ['curl', 'curl'],
      ['openssl', 'openssl'],
      ['redis-server', 'redis-server'],
      ['haproxy', '/usr/sbin/haproxy'],
      ['prometheus', 'promtool'],
    ])
      await needPackage(name, command);
  } catch (error) {
    if (error instanceof Unavailable) return skipBecause(error.message);
    throw error;
  }
  let reader;
  beforeAll(async () => void (reader = await newReader()));
  afterAll(() => reader.leave());

  it('follows the tutorial', { timeout: 300_000 }, async () => {
    const blocks = blocksOf(page('tutorial.md'));
    for (const block of blocks) await reader.follow(block);
    const source = readFileSync(join(root, 'samples/spring-service/src/main/java/shop/Quotes.java'), 'utf8');
    expect(source.replace(/^ {2}/gm, '')).toContain(blocks.find(({ language }) => language === 'java').code);
  });

  // As the page says, the recipes use the broker and the service that the tutorial started.
  const recipes = page('recipes.md').split('\n## ').slice(1);
  it.each(recipes.map((text) => [text.split('\n')[0], blocksOf(text)]))('tries the recipe: %s', async (_, blocks) => {
    expect(blocks.at(-1).output).toBeTruthy();
    for (const block of blocks) {
      await reader.follow(block);
      if (block.file === 'recipe.yaml') await reader.serve(block.file);
    }
  });

  it('goes to production', { timeout: 300_000 }, async () => {
    await reader.stopServing();
    for (const block of blocksOf(page('production.md'))) await reader.follow(block);
  });
});
