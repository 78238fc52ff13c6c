// The list of steps.
import { WSO2_STEPS } from '../../wso2/runtime/steps/index.js';
import type { StepKind } from '../step-kind.js';
import { accept } from './flow/accept.js';
import { addSoapHeader } from './message/add-soap-header.js';
import { batch } from './split/batch.js';
import { call } from './calls/call.js';
import { convert } from './transform/convert.js';
import { done } from './flow/done.js';
import { drop } from './flow/drop.js';
import { enrich } from './transform/enrich.js';
import { fail, failAgain } from './flow/fail.js';
import { forEach } from './split/for-each.js';
import { ifStep } from './flow/if.js';
import { keepHeaders } from './message/keep-headers.js';
import { log } from './message/log.js';
import { loopback } from './flow/loopback.js';
import { onFault } from './flow/on-fault.js';
import { parallel } from './split/parallel.js';
import { payload } from './message/payload.js';
import { removeHeader } from './message/remove-header.js';
import { removeSoapHeader } from './message/remove-soap-header.js';
import { removeVariable } from './message/remove-variable.js';
import { respond } from './flow/respond.js';
import { restoreMessage, saveMessage } from './message/save-message.js';
import { script } from './transform/script.js';
import { send } from './calls/send.js';
import { sequence } from './flow/sequence.js';
import { set } from './message/set.js';
import { setHeader } from './message/set-header.js';
import { setVariable } from './message/set-variable.js';
import { soapFault } from './message/soap-fault.js';
import { switchStep } from './flow/switch.js';
import { tap } from './calls/tap.js';
import { transform } from './transform/transform.js';
import { tryStep } from './flow/try.js';
import { validate } from './transform/validate.js';
import { xslt } from './transform/xslt.js';

/** Every step, in the order of the reference. */
export const STEP_KINDS: readonly StepKind[] = [
  setHeader,
  removeHeader,
  keepHeaders,
  setVariable,
  removeVariable,
  set,
  log,
  ifStep,
  switchStep,
  payload,
  convert,
  validate,
  transform,
  xslt,
  script,
  enrich,
  soapFault,
  addSoapHeader,
  removeSoapHeader,
  call,
  send,
  tap,
  saveMessage,
  restoreMessage,
  parallel,
  forEach,
  batch,
  done,
  respond,
  drop,
  loopback,
  tryStep,
  accept,
  fail,
  failAgain,
  onFault,
  sequence,
  ...WSO2_STEPS,
];
