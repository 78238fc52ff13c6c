import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** Holds one rule of docs/architecture.md: these files import nothing that matches. */
const boundary = (files, regex, message, ignores = []) => ({
  files,
  ignores,
  rules: { 'no-restricted-imports': ['error', { patterns: [{ regex, message }] }] },
});

const ADAPTER = '/brokers/(openwire|stomp|amqp091|amqp10|memory)/';

export default typescript.config(
  { ignores: ['dist', '.cache'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**/*.ts'], extends: [typescript.configs.recommended] },
  { files: ['console/**/*.js'], languageOptions: { globals: globals.browser } },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  boundary(['src/**'], ADAPTER, 'Only bridge/adapters.ts names a concrete broker.', ['src/bridge/adapters.ts']),
  boundary(['src/proxy/**'], '/(endpoints|config|admin|bridge)/', 'proxy/ knows no transport and no file format.'),
  boundary(['src/endpoints/http/**'], '/(jms|bridge|admin)/', 'http/ and jms/ never import each other.'),
  boundary(
    ['src/endpoints/jms/**'],
    `/(http|bridge|admin)/|${ADAPTER}`,
    'jms/ knows neither HTTP nor a concrete broker.',
  ),
);
