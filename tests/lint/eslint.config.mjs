import js from '@eslint/js';

export default [
  js.configs.recommended,
  // tsc finds the page's undefined names, and running finds the tests'.
  { rules: { 'no-undef': 'off' } },
  // The page's files are joined into one script, so a name at the top of one may serve another.
  {
    files: ['share/report/*.js'],
    languageOptions: { sourceType: 'script' },
    rules: { 'no-unused-vars': ['error', { vars: 'local' }] },
  },
];
