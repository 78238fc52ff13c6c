import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, delimiter, join } from 'node:path';
import { root, run, startProcess } from './processes.js';
import { needPackage, Unavailable } from './system-packages.js';

async function cacheFor(...contents) {
  const folder = join(root, '.cache', createHash('sha256').update(contents.join('\0')).digest('hex').slice(0, 16));
  await mkdir(folder, { recursive: true });
  return folder;
}

/** The jars that a pom.xml lists, fetched by Maven. */
export async function mavenClasspath(pom) {
  const file = join(await cacheFor(await readFile(pom, 'utf8')), 'classpath');
  const known = existsSync(file) ? await readFile(file, 'utf8') : undefined;
  if (known?.split(delimiter).every(existsSync)) return known;
  await needPackage('default-jdk-headless', 'javac');
  await needPackage('maven', 'mvn');
  const args = ['-q', '-B', '-f', pom, 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath'];
  await run('mvn', [...args, `-Dmdep.outputFile=${file}`]).catch((cause) => {
    throw new Unavailable(`Maven could not fetch the jars; get them with: mvn -f ${pom} dependency:resolve`, { cause });
  });
  return readFile(file, 'utf8');
}

/** Compiles sources once for each version of them, and returns the classpath that runs them. */
export async function compile(files, classpath, edit = (source) => source) {
  const sources = await Promise.all(files.map(async (file) => edit(await readFile(file, 'utf8'))));
  const folder = await cacheFor(classpath, ...sources);
  if (!existsSync(join(folder, 'compiled'))) {
    await needPackage('default-jdk-headless', 'javac');
    // Test files may ask at the same time, so each compiles apart, and the first to finish fills the folder.
    const draft = await mkdtemp(`${folder}-`);
    try {
      const copies = files.map((file) => join(draft, basename(file)));
      await Promise.all(copies.map((copy, index) => writeFile(copy, sources[index])));
      await run('javac', ['-encoding', 'UTF-8', '-proc:none', '-nowarn', '-cp', classpath, '-d', draft, ...copies]);
      await writeFile(join(draft, 'compiled'), '');
      await rename(draft, folder);
    } catch (error) {
      await rm(draft, { recursive: true });
      if (!existsSync(join(folder, 'compiled'))) throw error;
    }
  }
  return folder + delimiter + classpath;
}

/** Quick to start, and light enough for several at once on two cores. */
export const LIGHT_JVM = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xshare:auto'];

/** Starts a Java program in the folder `cwd`, and resolves once it has printed READY. */
export async function startJava(flags, classpath, args, cwd) {
  const logging = '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn';
  const started = startProcess('java', [...flags, logging, '-cp', classpath, ...args.map(String)], { cwd });
  await started.printed(/^READY$/m);
  return started;
}
