// Findings, waiting lines, the search and the page of a diff.

import assert from 'node:assert/strict';
import { randomFrom, recordingsOfEachKind } from './kinds.mjs';
import {
  exported,
  hostile,
  lockedPool,
  oneThread,
  ranks,
  report,
  scratch,
  stackshot,
  synthetic,
} from './recordings.mjs';
import { browser, fragment, isInSight, scenario, select, text } from './support.mjs';

const [serial, , , stan, handed] = recordingsOfEachKind(randomFrom(7)).map(({ path }) => path);

const setting = async () => Object.fromEntries(new URLSearchParams((await fragment()).slice(1)));

async function setFragment(chosen) {
  await browser.evaluate((hash) => (location.hash = hash), `${new URLSearchParams(chosen)}`);
  await browser.settle();
}

await scenario(
  'the findings come first, as in the report and the index, and open their samples',
  async () => {
    const path = lockedPool();
    const sentences = report(path).findings.map((finding) => finding.text);
    const shown = () =>
      browser.evaluate(() =>
        [...document.querySelectorAll('.finding')].map((node) => node.firstChild.textContent),
      );
    assert.ok(sentences.length > 0);
    for (const options of [[], ['--all']]) {
      await browser.open(exported(path, 'index.html', '-f', 'index', ...options));
      assert.deepEqual(await browser.texts('td p'), sentences);
      await browser.follow('td a');
      assert.deepEqual(await shown(), sentences);
    }
    await browser.click('.finding .evidence');
    assert.equal(await text('#position'), '1 of 80');
    assert.match(await text('.stack'), /rebuild\(cache\);/);
    await setFragment({ from: 8 });
    assert.deepEqual(await shown(), []);
  },
);

await scenario('a waiting line has its waiters, in its panel and in the search', async () => {
  await browser.open(exported(lockedPool(), 'pool.html'));
  await browser.click('.waits .wait');
  await browser.click('.stack button', 'pool.cpp:4');
  assert.match(await text('.figures'), /2\.4threads wait here/);
  await setFragment({ text: 'mutex' });
  assert.match(await text('#status'), /2\.4 threads wait there/);
  assert.match(await text('.waits .wait'), /^2\.4/);

  await browser.open(exported(ranks(), 'ranks.html'));
  await browser.click('.row', 'MPI_Bcast');
  assert.match(await text('.figures'), /2\.8threads wait here/);
  assert.match(await text('.spread'), /most 96% \(rank 3\)/);
});

await scenario('a filter reaches the samples that are open', async () => {
  await browser.open(exported(ranks(), 'ranks.html'), { fragment: '#from=1' });
  await browser.click('.waits .wait');
  assert.match(await text('.sample-facts'), /rank 0/);
  await setFragment({ ...(await setting()), rank: 2 });
  assert.doesNotMatch(await text('#detail'), /rank 0/);

  await browser.open(exported(lockedPool(), 'pool.html'));
  await browser.click('.waits .wait');
  await setFragment({ ...(await setting()), to: 2 });
  assert.equal(await text('#position'), '1 of 60');
  await select('state', 'R');
  assert.equal(await text('#detail .empty'), 'No such sample passes the filters.');
});

await scenario('the search finds a call as a row names it, and brings a match into view', async () => {
  await browser.open(exported(stan, 'stan.html'), { fragment: '#text=multiply+(reverse)' });
  const reverse = report(stan, '--focus', 'multiply_vari').sites[0].wall;
  assert.equal(await text('#found'), `${Math.round(reverse * 100)}%`);

  const chain = Array.from({ length: 60 }, (_, level) => [`step${level}`, 'a.c', level + 1, 'next();']);
  await browser.open(exported(oneThread([29, chain], [1, [...chain, ['needle']]]), 'deep.html'));
  for (const [view, match] of [
    ['flame', '.frame.match'],
    ['graph', '.node.match'],
  ]) {
    await setFragment({ view, text: 'needle' });
    assert.ok(await isInSight(match), view);
  }
  await setFragment({ view: 'timeline', text: 'needle' });
  assert.match(await text('#view .controls'), /do not match the search/);
  await setFragment({ text: 'haystack' });
  assert.equal(await text('#found'), 'nothing matches');
});

await scenario("with recursion folded, each site's boxes add up to its share", async () => {
  await browser.open(exported(serial, 'serial.html'), { fragment: '#view=flame' });
  const widths = await browser.evaluate(() =>
    [...document.querySelectorAll('.frame')].map((box) => [box.title, parseFloat(box.style.width)]),
  );
  const lines = report(serial).sites.filter((site) => site.mine);
  assert.ok(lines.length > 5);
  for (const { file, line, wall } of lines) {
    const own = widths.filter(([title]) => title.includes(`(${file.split('/').at(-1)}:${line})`));
    assert.ok(
      Math.abs(own.reduce((total, [, width]) => total + width, 0) - 100 * wall) < 0.05,
      `${file}:${line}`,
    );
  }
});

await scenario("a worker's boxes lie under the line that asked for them", async () => {
  await browser.open(exported(handed, 'handed.html'), { fragment: '#view=flame' });
  assert.match(await text('.frame.handed'), /task/);
  assert.ok((await browser.box('.frame.handed')).y > (await browser.box('.frame', 'fit')).y);
});

await scenario('the call graph of an interval has a line that is rare in the whole run', async () => {
  const runs = Array.from({ length: 40 }, (_, line) => [
    line === 20 ? 4 : 30,
    [['main', 'a.c', line + 1, 'go();']],
  ]);
  await browser.open(exported(oneThread(...runs), 'rare.html'), { fragment: '#view=graph' });
  assert.doesNotMatch(await text('.node'), /a\.c:21/);
  await setFragment({ view: 'graph', from: 60, to: 60.4 });
  assert.deepEqual(await browser.texts('.node text:first-of-type'), ['100% a.c:21']);
});

await scenario("the timeline says when a lock's holder is unknown", async () => {
  const waiting = [30, [['work', 'a.c', 4, 'lock(m);'], ['pthread_mutex_lock']], { syscall: 'futex' }];
  const path = synthetic([
    {
      threads: [
        { name: 'app', runs: [waiting] },
        { name: 'other', runs: [[30, [['work', 'a.c', 5, 'go();']]]] },
      ],
    },
  ]);
  await browser.open(exported(path, 'unheld.html'), { fragment: '#view=timeline' });
  assert.match(
    await text('#view .controls'),
    /In 30 samples a thread waits for a lock whose holder is unknown/,
  );
});

await scenario('on a phone no two rows read alike, and the last rank and the lanes can be read', async () => {
  const rows = [1, 2, 3].map((number) => [
    20,
    [[`LinearAlgebra::SparseFactorization::assemble_frontal_matrix_${number}`]],
  ]);
  const isCut = (selector) =>
    browser.evaluate(
      (all) =>
        [...document.querySelectorAll(all)].some(
          (node) => node.clientWidth > 0 && node.scrollWidth > node.clientWidth + 1,
        ),
      selector,
    );
  await browser.open(exported(oneThread(...rows), 'names.html'), { width: 390 });
  assert.equal(await isCut('.row .title, .row .title *'), false);
  await browser.open(exported(ranks(), 'ranks.html'), { width: 390 });
  assert.equal(await isCut('.remark'), false);
  await setFragment({ view: 'timeline' });
  assert.equal(await isCut('.lane-names button'), false);
});

await scenario('the page of a diff has its sentence, the seconds, and boxes coloured by them', async () => {
  const run = (solve, save) =>
    oneThread(
      [solve, [['main', 'a.c', 1, 'solve();']]],
      [save, [['main', 'a.c', 2, 'save();']]],
      [100, [['main', 'a.c', 3, 'rest();']]],
    );
  const page = scratch('diff.html');
  const printed = stackshot('diff', run(400, 20), run(40, 200), '-o', page);
  await browser.open(page);
  assert.ok(printed.replace(/\s+/g, ' ').startsWith(await text('h2')));
  assert.deepEqual([await text('td.faster'), await text('td.slower')], ['-36.00', '+18.00']);
  assert.deepEqual(await browser.texts('.level span:is(.faster, .slower, .same)'), [
    'a.c:1 main',
    'a.c:2 main',
    'a.c:3 main',
  ]);
  assert.deepEqual([await text('.level .faster'), await text('.level .same')], ['a.c:1 main', 'a.c:3 main']);

  stackshot('diff', hostile(), hostile(), '-o', page);
  await browser.open(page);
  assert.ok((await text('.level span')).includes('<img src=x onerror=alert(1)>'));
  assert.deepEqual(await browser.texts('img, script'), []);
});
