// The steps, targets and proxies that a translation builds. They have the shape of their YAML, with typed values.
import type { Text } from '../project/setting-text.js';
import type { Duration } from './duration.js';
import type { Expression, JsonPlace, Template } from './expressions/expression.js';
import type { FileName } from './file-name.js';

/** A part of a configuration that the translation only writes, and never looks into. */
export type Mapping = Record<string, unknown>;

/** What a step gives to a variable, a header or a detail of the message. */
export type Assigned = Template | number | boolean | '';

/** A file, or the document itself. */
export type Source = FileName | { text: string };

/** A backend, a destination or a group. The keys of a destination are those that its transport writes. */
export interface Target extends Mapping {
  http?: Text;
  method?: string;
  allow?: Text[];
  oneWay?: boolean;
  failover?: Target[];
  roundRobin?: Target[];
}

export interface Case {
  equals?: string | number;
  matches?: string;
  then: Step[];
}

export interface IfStep {
  if: Expression;
  matches?: string;
  then?: Step[];
  else?: Step[];
}

export interface SwitchStep {
  switch: Expression;
  cases: Case[];
  default?: Step[];
}

export interface PayloadStep {
  payload: Template | '';
  compact?: boolean;
  contentType?: string;
  keepEnvelope?: boolean;
  unchecked?: boolean;
  into?: string;
}

export interface SendStep {
  send: Target;
  timeout?: Duration;
}

export interface Enrichment {
  from?: Expression;
  value?: Template;
  to: Expression | JsonPlace;
  action?: string;
  keepIfMissing?: boolean;
  first?: boolean;
  removing?: Expression;
  keepXml?: boolean;
}

export interface Gather {
  as?: 'json' | 'xml';
  select?: Expression;
  merge?: boolean;
  root?: Template;
  first?: Template | number;
  wait?: Duration;
  into?: string;
  from?: 'first' | 'last';
}

interface Forking {
  counter?: string;
  concurrency?: number;
  share?: string[] | true;
  gather?: Gather | false;
}

export interface ForEachStep extends Forking {
  forEach: Expression;
  steps: Step[];
  within?: Expression;
  keepEnvelope?: boolean;
}

export interface ParallelStep extends Forking {
  parallel: Record<string, Step[]>;
  times?: Template | number;
}

export interface BatchStep {
  batch: Gather & { single: boolean };
  steps: Step[];
}

export interface ScriptStep {
  wso2Script: Source;
  engine?: 'rhino' | 'nashorn';
  function?: string;
  include?: Source[];
  arguments?: Assigned[];
  settings?: Record<string, Assigned>;
  properties?: Record<string, Expression>;
  variables?: Record<string, string>;
  result?: string;
  into?: string;
  onFalse?: Step[];
}

export interface ValidateStep {
  validate: Source;
  imports?: Record<string, Source>;
  select?: Expression;
  draft?: number;
  coerce?: boolean;
  onInvalid?: Step[];
}

export interface XsltStep {
  xslt: Source;
  select: Expression;
  parameters: Record<string, Template | undefined>;
  imports: Record<string, Source>;
  into?: string;
  inPlace?: boolean;
  sortByCodePoint?: boolean;
}

export interface MappingStep {
  dataMapper: Source;
  from: string;
  to: string;
  inputSchema: Source;
  outputSchema: Source;
  properties: Record<string, Expression>;
  variables?: Record<string, Expression>;
  into?: string;
}

export type Word = 'respond' | 'drop' | 'done' | 'fail' | 'accept' | 'loopback' | 'openStored';

/** A step that is written as a mapping. */
export type KeyedStep =
  | IfStep
  | SwitchStep
  | PayloadStep
  | SendStep
  | ForEachStep
  | ParallelStep
  | BatchStep
  | ScriptStep
  | ValidateStep
  | XsltStep
  | MappingStep
  | { call: Target; timeout?: Duration }
  | { store: Target }
  | { sequence: string }
  | { onFault: Step[] }
  | { fail: Template; kind?: string }
  | { log: Template; level?: string }
  | { setVariable: Record<string, Assigned> }
  | { removeVariable: string | string[] }
  | { setHeader: Record<string, Assigned> }
  | { removeHeader: string }
  | { keepHeaders: string[] }
  | { set: Record<string, Assigned> }
  | { setNamed: Template; as?: 'header'; value?: Assigned }
  | { convert: string; style?: Mapping }
  | { enrich: Enrichment }
  | { soapFault: Template; version?: string; code?: Template; actor?: Template; detail?: Template }
  | { addSoapHeader: Template }
  | { removeSoapHeader: string }
  | { saveMessage: string }
  | { restoreMessage: string; keepPayload?: boolean }
  | { describeMessage: string; withPayload?: boolean }
  | { remember: Template; value: Assigned }
  | { recall: Template; into: string; otherwise?: Template }
  | { wsdlPort: Target; service: Text; port: Text; into: string }
  | { pace: Duration; count?: number };

export type Step = Word | KeyedStep;

export interface Proxy {
  from: Mapping;
  request: Step[];
  to?: Target;
  response?: Step[];
  fault?: Step[];
  timeout?: Duration;
  retry?: Mapping;
  wsdl?: Text | Mapping;
}

export type Sequences = Record<string, Step[]>;

type KeysOf<Union> = Union extends unknown ? keyof Union : never;

/** Whether a step is of the kind that this key names. */
export const isStep = <Key extends KeysOf<KeyedStep>>(
  step: Step | undefined,
  key: Key,
): step is Extract<KeyedStep, Record<Key, unknown>> => typeof step === 'object' && key in step;

/** The target itself, or the members of a group. */
export const membersOf = (target: Target): Target[] =>
  (target.failover ?? target.roundRobin)?.flatMap(membersOf) ?? [target];
