// The page against `stackshot report` under the same filters.

import assert from 'node:assert/strict';
import { assertCountsAs, assertShowsAs } from './compare.mjs';
import { exported, ranks, recordTarget, oneThread, library, lockedPool } from './recordings.mjs';
import { browser, page, recording, scenario, select, text } from './support.mjs';

await scenario('the page opens on the first screen, with bars and intervals', async () => {
  await browser.open(page);
  await assertShowsAs(recording);
  const [track, fill] = [await browser.box('.row .bar'), await browser.box('.row .fill')];
  assert.equal(`${Math.round((100 * fill.width) / track.width)}%`, (await browser.texts('.row .share'))[0]);
  assert.equal(await text('#warnings'), '');
  await browser.open(page, { fragment: '#thread=app&from=9.5' });
  assert.match(await text('#warnings'), /2 stacks cut: no table in libwork.so/);
});

await scenario('under a filter the default table is that of the report', async () => {
  const cases = [
    [
      recording,
      [
        'thread=app',
        'thread=101',
        'thread=spare',
        'state=blocked',
        'idle=1',
        'thread-time=1',
        'thread=app&state=running',
        'from=0',
        'to=9.7',
      ],
    ],
    [library(), ['', 'thread=app', 'state=running', 'from=0.01&to=99']],
    [ranks(), ['', 'rank=1', 'rank=2&state=running']],
    [lockedPool(), ['', 'thread-time=1', 'thread=worker', 'from=1']],
  ];
  for (const [path, settings] of cases) {
    await browser.open(exported(path, 'filtered.html'));
    for (const setting of settings) {
      await browser.evaluate((hash) => (location.hash = hash), setting);
      await browser.settle();
      const flags = [...new URLSearchParams(setting)].flatMap(([name, value]) =>
        ['idle', 'thread-time'].includes(name) ? [`--${name}`] : [`--${name}`, value],
      );
      assert.ok((await assertShowsAs(path, ...flags)) > 0);
    }
  }
});

await scenario('a line that is too rare for a row gets one in the interval that it fills', async () => {
  const main = (line) => [['main', 'a.c', line, `step${line}();`]];
  const path = oneThread([4000, main(1)], [2, main(2)], [4000, main(3)]);
  await browser.open(exported(path, 'rare.html'), { fragment: '#from=400&to=400.3' });
  assert.deepEqual(await browser.texts('.row code'), ['step2();', 'step3();']);
  assert.match(await text('#warnings'), /only 3 looks/);
});

await scenario('numbers equal those of the report after each filter', async () => {
  await browser.open(page);
  await assertCountsAs(recording);
  await browser.click('#idle');
  await assertCountsAs(recording, '--idle');
  await browser.click('#clear');
  await select('state', 'B');
  await assertCountsAs(recording, '--state', 'blocked');
  await select('thread', 'h');
  await assertCountsAs(recording, '--state', 'blocked', '--thread', 'helper');
  await browser.open(page, { fragment: '#thread=spare' });
  await assertCountsAs(recording, '--thread', 'spare');
});

await scenario('the options of the export and the filters of the page add up', async () => {
  for (const options of [
    ['--focus', 'refine'],
    ['--focus', 'refine', '--relative'],
    ['--ignore', 'pack', '--hide', 'malloc'],
    ['--state', 'blocked'],
    ['--by', 'module'],
    ['--thread', 'helper', '--all'],
  ]) {
    await browser.open(exported(recording, 'chosen.html', ...options), { fragment: '#from=2' });
    await assertCountsAs(recording, ...options, '--from', '2');
  }
});

await scenario('each site shows its spread over ranks, weighted by time', async () => {
  const path = ranks();
  await browser.open(exported(path, 'ranks.html'), { fragment: '#thread-time=1' });
  const spread = 'least 4% (rank 3), median 15%, most 90% (rank 0)';
  assert.ok((await text('.row')).includes(spread));
  await browser.click('.row', 'sim.cpp:4');
  assert.ok((await text('.spread')).includes(spread));
  await browser.click('.ranks button:nth-child(3)');
  assert.match(await text('.sample-facts'), /rank 2/);
  await assertCountsAs(path, '--thread-time');
  await browser.click('#thread-time');
  await assertCountsAs(path);
  await browser.open(exported(path, 'ranks.html'), { fragment: '#rank=1' });
  await assertCountsAs(path, '--rank', '1');
});

await scenario('a real program of 200 threads counts right', async () => {
  const path = await recordTarget('crowd');
  const crowd = exported(path, 'crowd.html');
  await browser.open(crowd);
  await assertShowsAs(path);
  await assertCountsAs(path);
  await browser.open(crowd, { fragment: '#thread=worker&state=blocked&to=1.2' });
  await assertCountsAs(path, '--thread', 'worker', '--state', 'blocked', '--to', '1.2');
  await browser.open(crowd, { fragment: '#view=timeline', width: 390 });
  assert.equal((await browser.texts('.lane-names button')).length, 200);
});
