// The list of steps.
import '../../wso2/runtime/register.js';
import type { StepKind } from '../step-kind.js';
import { accept } from './accept.js';
import { addSoapHeader } from './add-soap-header.js';
import { batch } from './batch.js';
import { call } from './call.js';
import { convert } from './convert.js';
import { dataMapper } from './data-mapper.js';
import { describeMessage } from './describe-message.js';
import { done } from './done.js';
import { drop } from './drop.js';
import { enrich } from './enrich.js';
import { fail, failAgain } from './fail.js';
import { forEach } from './for-each.js';
import { ifStep } from './if.js';
import { keepHeaders } from './keep-headers.js';
import { log } from './log.js';
import { loopback } from './loopback.js';
import { onFault } from './on-fault.js';
import { pace } from './pace.js';
import { parallel } from './parallel.js';
import { payload } from './payload.js';
import { recall, remember } from './remember.js';
import { removeHeader } from './remove-header.js';
import { removeSoapHeader } from './remove-soap-header.js';
import { removeVariable } from './remove-variable.js';
import { respond } from './respond.js';
import { restoreMessage, saveMessage } from './save-message.js';
import { script } from './script.js';
import { send } from './send.js';
import { sequence } from './sequence.js';
import { set } from './set.js';
import { setHeader } from './set-header.js';
import { setNamed } from './set-named.js';
import { setVariable } from './set-variable.js';
import { soapFault } from './soap-fault.js';
import { openStored, store } from './store.js';
import { switchStep } from './switch.js';
import { transform } from './transform.js';
import { validate } from './validate.js';
import { wsdlPort } from './wsdl-port.js';
import { wso2Script } from './wso2-script.js';
import { xslt } from './xslt.js';

/** Every step, in the order of the reference. */
export const STEP_KINDS: readonly StepKind[] = [
  setHeader,
  removeHeader,
  keepHeaders,
  setVariable,
  removeVariable,
  setNamed,
  remember,
  recall,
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
  wso2Script,
  dataMapper,
  enrich,
  soapFault,
  addSoapHeader,
  removeSoapHeader,
  call,
  send,
  saveMessage,
  restoreMessage,
  describeMessage,
  wsdlPort,
  store,
  openStored,
  pace,
  parallel,
  forEach,
  batch,
  done,
  respond,
  drop,
  loopback,
  accept,
  fail,
  failAgain,
  onFault,
  sequence,
];
