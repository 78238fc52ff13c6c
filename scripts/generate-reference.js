// Writes the JSON Schemas, the configuration reference and the table of steps. With --check it fails if one is out of date.
import { readFile, writeFile } from 'node:fs/promises';
import { format } from 'prettier';
import { alternativesOf, configJsonSchema } from '../dist/config/json-schema.js';
import { loadStepKinds, stepKinds } from '../dist/mediation/definitions.js';
import { WSO2_STEPS } from '../dist/wso2/runtime/steps/index.js';
import { testJsonSchema } from '../dist/testing/yaml/suite.js';
import { anchorOf } from './anchors.js';

await loadStepKinds();
const schema = configJsonSchema();
const INTRODUCTION = `# Configuration reference

<!-- Written by "npm run generate" from src/config/schema. -->

A configuration is YAML or JSON, in one file or [many](many-files.md). \`config/replyway.schema.json\` gives editors completion, and \`replyway check\` reports
every mistake with its line. A duration is written \`500ms\`, \`30s\`, \`5m\`, \`2h\` or \`1d\`, and a size \`512KiB\` or \`10MiB\`.

Keys that take the same section, such as each \`tls\`, link to the one place where it is described.

| in any value of a file | gives |
| --- | --- |
| \`\${NAME}\` | an environment variable, which must be set |
| \`\${NAME:-fallback}\` | the same, or the fallback if it is unset or empty |
| \`\${file:path}\` | a file's text, trimmed; the path is relative to the file that it is written in |
| \`$\${\` | a literal \`\${\` |
`;

/** Each shape of section is described once, at the first place where it appears. */
const sections = new Map();
const pending = [];

/** Sections that are shared by keys which have little else in common. */
const HEADINGS = {
  'outboundProxy.tls': 'tls (of a client)',
  'proxies.NAME.from (OpenAPI).imports.NAME': 'inline document',
};

function sectionLink(form, firstPath) {
  const path = HEADINGS[firstPath] ?? firstPath;
  const shape = JSON.stringify(form.properties);
  if (!sections.has(shape)) {
    sections.set(shape, path);
    pending.push([path, form]);
  }
  return `[${form.title ?? 'section'}](#${anchorOf(sections.get(shape))})`;
}

const isStep = (field) => alternativesOf(field, schema).some(({ title }) => title === stepKinds()[0].name);

function typeOf(field, path) {
  if (path !== 'step' && isStep(field)) return '[steps](#steps)';
  const forms = alternativesOf(field, schema);
  const isChoice = forms.filter(({ properties }) => properties).length > 1;
  const names = forms.map((form) => {
    if (form.properties) {
      const title = form.title ?? (isChoice ? (form.required ?? Object.keys(form.properties))[0] : undefined);
      return sectionLink(
        { ...form, title },
        path === 'step' ? `step ${title}` : isChoice ? `${path} (${title})` : path,
      );
    }
    if (form.enum || 'const' in form) return (form.enum ?? [form.const]).map((value) => `\`${value}\``).join(', ');
    if (form.type === 'array') return `list of ${typeOf(form.items, `${path}[]`)}`;
    if (form.type === 'object') return `${typeOf(form.additionalProperties, `${path}.NAME`)} by name`;
    if (form.type === 'integer') return `${form.minimum} to ${form.maximum}`;
    return form.title ?? [form.type ?? 'any'].flat().join(' or ');
  });
  return [...new Set(names)].join(' or ') || 'any';
}

/** The rows of each section that has been written, by its heading. */
const writtenRows = new Map();
const FEWEST_SHARED_KEYS = 4;

function rowOf(path, key, field, isRequired) {
  const { description = alternativesOf(field, schema)[0]?.description, default: fallback } = field;
  if (!description) throw new Error(`${path}.${key} has no description`);
  const isPlain = fallback !== undefined && fallback !== '' && typeof fallback !== 'object';
  const byDefault = isPlain ? `\`${fallback}\`` : isRequired ? 'required' : '';
  const type = typeOf(field, path ? `${path}.${key}` : key);
  return { key, text: `| \`${key}\` | ${type} | ${byDefault} | ${description.replaceAll('|', '\\|')} |` };
}

/** A section's keys. Where several are just those of an earlier section, it links there and does not repeat them. */
function table(path, { properties, required = [] }) {
  let rows = Object.entries(properties).map(([key, field]) => rowOf(path, key, field, required.includes(key)));
  const links = [];
  for (const [heading, earlierRows] of writtenRows) {
    const shared = rows.filter(({ text }) => earlierRows.includes(text));
    if (shared.length < FEWEST_SHARED_KEYS) continue;
    const keys = shared.map(({ key }) => `\`${key}\``).join(', ');
    links.push(`As in [\`${heading}\`](#${anchorOf(heading)}): ${keys}.`);
    rows = rows.filter((row) => !shared.includes(row));
  }
  const lines = rows.map(({ text }) => text);
  writtenRows.set(path, lines);
  const own = ['| key | value | default | meaning |', '| --- | --- | --- | --- |', ...lines].join('\n');
  return [...(lines.length > 0 ? [own] : []), ...links].join('\n\n');
}

let reference = `${INTRODUCTION}\n## Top level\n\n${table('', schema)}\n`;
function describePending() {
  while (pending.length > 0) {
    const [path, form] = pending.shift();
    reference += `\n## \`${path}\`\n\n${table(path, form)}\n`;
  }
}
describePending();
const steps = typeOf(alternativesOf(schema.properties.sequences.additionalProperties, schema)[0].items, 'step');
reference += `\n## Steps\n\nA [step](mediation.md#steps) is one of these words or mappings: ${steps.replaceAll(' or ', ', ')}.\n`;
describePending();

/** A page whose table of steps lists these kinds. */
async function withStepTable(page, kinds) {
  const rows = kinds.map(({ reference: [form, effect] }) => `| ${form} | ${effect} |\n`).join('');
  const text = await readFile(new URL(`../${page}`, import.meta.url), 'utf8');
  return text.replace(/(?<=\| step \| does \|\n.*\n)(\|.*\n)+/, () => rows);
}
const generalSteps = stepKinds().filter((kind) => !WSO2_STEPS.includes(kind));

const outputs = {
  'config/replyway.schema.json': JSON.stringify(schema),
  'config/replyway.test.schema.json': JSON.stringify(testJsonSchema()),
  'docs/configuration.md': reference,
  'docs/mediation.md': await withStepTable('docs/mediation.md', generalSteps),
  'docs/migrating-from-wso2.md': await withStepTable('docs/migrating-from-wso2.md', WSO2_STEPS),
};
for (const [name, content] of Object.entries(outputs)) {
  const file = new URL(`../${name}`, import.meta.url);
  const text = name.endsWith('.json') ? await format(content, { parser: 'json', printWidth: 120 }) : content;
  if (!process.argv.includes('--check')) await writeFile(file, text);
  else if (text !== (await readFile(file, 'utf8'))) throw new Error(`${name} is out of date; run: npm run generate`);
}
