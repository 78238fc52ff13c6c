import { describeOn, KAFKA } from '../support/sites.js';
import { contract } from './contract.js';

describeOn([KAFKA], 'the broker contract', contract);
