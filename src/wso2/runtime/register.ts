// Adds to the expression language what translated WSO2 projects need.
import { registerDialect } from '../../expressions/formula/dialects.js';
import { TEXT_FUNCTIONS } from '../../expressions/xpath/functions.js';
import { variableName } from './names.js';

registerDialect('wso2', async () => (await import('./dialect.js')).WSO2);

TEXT_FUNCTIONS.set('wso2-variable', (property) => variableName(property));
