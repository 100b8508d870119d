// The pages in a real browser, used by mouse and keyboard. The files share one browser, and run in turn.

import { browser } from './support.mjs';

for (const name of ['settings', 'numbers', 'evidence', 'ranking', 'findings', 'pictures', 'use', 'job'])
  await import(`./${name}.test.mjs`);
await browser.close();
