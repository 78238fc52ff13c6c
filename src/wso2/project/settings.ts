// The values that a project leaves to its surroundings: environment variables, properties files and secrets.
import { dirname, join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import type { Environment } from '../../config/environment.js';
import type { Location } from '../../config/problems.js';
import type { Project } from './index.js';
import { NOT_UTF8, readProperties } from './properties.js';
import { Unsupported } from './report.js';
import type { Server } from './server.js';
import { SettingText, type Text, type Use } from './setting-text.js';

export type Kind = 'system' | 'file' | 'config' | 'secret';

/** Its `variable` is the one of the environment that gives it, or would. */
export interface Setting {
  readonly variable: string;
  readonly value: string | undefined;
  readonly isFromFile: boolean;
}

const REFERENCES: readonly (readonly [Kind, string])[] = [
  ['system', String.raw`^\$SYSTEM:([\w.-]+)$`],
  ['system', String.raw`\$(?:env|sys)\{([\w.-]+)\}`],
  ['file', String.raw`^\$FILE:([\w.-]+)$`],
  ['config', String.raw`\$\{configs\.([\w.-]+)\}`],
  ['config', String.raw`^\$configs?:([\w.-]+)$`],
  ['system', String.raw`\$\{(\w+)\}`],
  ['secret', String.raw`\$secret\{([^{}]+)\}`],
  ['secret', String.raw`^secretAlias:(.+)$`],
  ['secret', String.raw`\$?\{\s*wso2[:-]vault(?:-lookup)?\(\s*['"]([^'"]+)['"][^)]*\)\s*\}`],
];
const REFERENCE = new RegExp(REFERENCES.map(([, pattern]) => pattern).join('|'), 'g');

/** A value is taken for a secret if its name says so, or if it is an address with a login in it. */
const SECRET_NAME = /password|passwd|passphrase|pwd|secret|(pass|token|key|credentials?|authorization)$/i;
const ADDRESS_NAME = /(ur[li]|endpoint|host|port|path)$/i;
const isSecret = (name: string, value: string) =>
  (SECRET_NAME.test(name) && !ADDRESS_NAME.test(name) && !/^(true|false)$/i.test(value)) ||
  /:\/\/[^/@:]*:[^/@]*@|[?&;]password=/i.test(value);

export class Settings {
  /** By their environment variables. */
  readonly uses = new Map<string, Use>();
  /** The variables that stand for a value in one of the project's files, and those values. */
  readonly inFiles = new Map<string, string>();
  /** The values that no report may show. */
  readonly secrets = new Set<string>();
  #fileProperties: Map<string, string> | undefined;

  constructor(
    private readonly project: Project,
    private readonly server: Server,
    private readonly environment: Environment,
    /** A value that is not set is taken to be there. */
    readonly isLenient: boolean,
    /** An import holds no setting's value, so its expressions read each one from the environment. */
    readonly isForImport = false,
  ) {}

  /** Where `config.properties` declares a certificate, which WSO2 adds to those that it trusts. */
  certificates(): Location[] {
    const { files } = this.project;
    const declared = files.named('config.properties').flatMap((file) => readProperties(files.text(file), file));
    return declared.filter(({ value }) => value === 'cert').map(({ location }) => location);
  }

  /** The entries of every `file.properties`. */
  fileProperties(): Map<string, string> {
    if (this.#fileProperties) return this.#fileProperties;
    const { files } = this.project;
    const entries = new Map<string, { value: string; location: Location }>();
    for (const file of files.named('file.properties')) {
      for (const entry of readProperties(files.text(file), file)) {
        const earlier = entries.get(entry.name);
        if (earlier && earlier.location.file !== file && earlier.value !== entry.value) {
          throw new Unsupported(entry.location, `${entry.name} has another value in ${earlier.location.file}`);
        }
        entries.set(entry.name, entry);
      }
    }
    return (this.#fileProperties = new Map([...entries].map(([name, { value }]) => [name, value])));
  }

  /** A configurable comes from the environment before any file, and a file property from its file first. */
  find(kind: Kind, wanted: string): Setting {
    const name = (kind === 'system' && this.server.systemAliases.get(wanted)) || wanted;
    const variable = /^[A-Za-z_]\w*$/.test(name) ? name : name.replace(/\W|^(?=\d)/g, '_');
    const own = Object.hasOwn(this.environment, name) ? this.environment[name] : this.environment[variable];
    let written: string | undefined;
    if (kind === 'file') written = this.fileProperties().get(name);
    if (kind === 'config' && own === undefined) written = this.#dotEnv(name) ?? this.fileProperties().get(name);
    const isNamedSo = own !== undefined && Object.hasOwn(this.environment, name);
    const value = written ?? own;
    if (value && (kind === 'secret' || isSecret(wanted, value) || isSecret(name, value))) this.secrets.add(value);
    return { variable: isNamedSo ? name : variable, value, isFromFile: written !== undefined };
  }

  /** For a variable that an expression reads from the environment by its own name. */
  noteIfSecret(variable: string): void {
    const value = this.environment[variable];
    if (value && isSecret(variable, value)) this.secrets.add(value);
  }

  /** The value that an expression may spell out. Undefined where it must read the environment. */
  spelled({ variable, value = '', isFromFile }: Setting): string | undefined {
    if (!isFromFile) return undefined;
    if (!this.isForImport || !value) return value;
    this.inFiles.set(variable, value);
    return undefined;
  }

  /** The value that an expression will get from an environment variable. */
  valueOf(variable: string, location: Location): SettingText | undefined {
    const value = this.inFiles.get(variable) ?? this.find('system', variable).value;
    return value ? this.#use(variable, value, location) : undefined;
  }

  /** The same as `find`, but it refuses one that is not set. */
  need(kind: Kind, name: string, location: Location): Setting {
    const setting = this.find(kind, name);
    if (setting.value !== undefined || this.isLenient) return setting;
    const why = {
      system: '',
      config: '',
      file: `, since file.properties has no ${name}`,
      secret: ` for the secret ${name}`,
    };
    throw new Unsupported(
      location,
      `the environment variable ${setting.variable} is needed${why[kind]}, and is not set`,
    );
  }

  /** Fills in every reference. `standIn` is for one that starts the text, is not set, and is taken to be there. */
  resolve(written: Text, location: Location, standIn = '1'): SettingText {
    const text = SettingText.of(written);
    return text.replaceAll(REFERENCE, (match) => {
      const [reference, ...names] = match;
      const at = names.findIndex((name) => name !== undefined);
      const kind = REFERENCES[at]?.[0] ?? 'system';
      const name = names[at] as string;
      const { variable, value, isFromFile } = this.need(kind, name, location);
      if (value === undefined)
        return match.index > 0 ? '1' : text.value.startsWith('://', reference.length) ? 'http' : standIn;
      if (isFromFile) this.inFiles.set(variable, value);
      return this.#use(variable, value, location);
    });
  }

  #use(variable: string, value: string, location: Location): SettingText {
    const use = { variable, value, location, settled: new Set<string>() };
    const earlier = this.uses.get(variable) ?? use;
    if (this.isForImport && earlier.value !== value)
      throw new Unsupported(location, `two settings would share the variable ${variable}; rename one`);
    this.uses.set(variable, earlier);
    return SettingText.ofSetting(earlier.value === value ? earlier : use);
  }

  /** WSO2's tools keep the values of what `config.properties` declares in the `.env` at the root of its project. */
  #dotEnv(name: string): string | undefined {
    const { files } = this.project;
    const values = files.named('config.properties').flatMap((declaring) => {
      const root = /^(.*?)src[\\/]main[\\/]wso2mi[\\/]/.exec(declaring)?.[1] ?? dirname(declaring);
      const file = resolve(join(root, '.env'));
      if (!files.has(file) || !readProperties(files.text(declaring), declaring).some((one) => one.name === name))
        return [];
      // Node's parser takes neither a bare CR nor a line of spaces.
      const lines = files
        .text(file)
        .split(/\r\n?|\n/)
        .map((line) => (line.trim() ? line : ''));
      const value = (parseEnv(lines.join('\n')) as Environment)[name];
      const location = {
        file,
        line:
          Math.max(
            0,
            lines.findLastIndex((line) => line.trim().startsWith(name)),
          ) + 1,
        column: 1,
      };
      if (value?.includes('\ufffd')) throw new Unsupported(location, NOT_UTF8);
      return value ? [{ value, location }] : [];
    });
    const [first] = values;
    const rival = values.find(({ value }) => value !== first?.value);
    if (rival) throw new Unsupported(rival.location, `${name} has another value in ${first?.location.file}`);
    return first?.value;
  }
}
