// The steps that exist so that translated WSO2 projects run as they did.
import '../register.js';
import type { StepKind } from '../../../mediation/step-kind.js';
import { dataMapper } from './data-mapper.js';
import { describeMessage } from './describe-message.js';
import { pace } from './pace.js';
import { recall, remember } from './remember.js';
import { setNamed } from './set-named.js';
import { openStored, store } from './store.js';
import { wsdlPort } from './wsdl-port.js';
import { wso2Script } from './wso2-script.js';

export const WSO2_STEPS: readonly StepKind[] = [
  setNamed,
  remember,
  recall,
  wso2Script,
  dataMapper,
  describeMessage,
  wsdlPort,
  store,
  openStored,
  pace,
];
