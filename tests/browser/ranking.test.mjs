// The ranking, its panel and the search.

import assert from 'node:assert/strict';
import { assertCountsAs, assertShowsAs } from './compare.mjs';
import { exported, stackshot, synthetic, oneThread, library } from './recordings.mjs';
import {
  browser,
  fragment,
  isInSight,
  page,
  recording,
  scenario,
  select,
  text,
  valueOf,
} from './support.mjs';

await scenario('a site shows its source, its neighbours and the samples behind each number', async () => {
  await browser.open(page, { fragment: '#thread=app' });
  await browser.click('.row', 'mesh.cpp:21');
  assert.deepEqual(await browser.texts('.line'), ['50%20refine(child);', '60%21cells.push_back(cell);']);
  assert.deepEqual(await browser.texts('.callers .neighbour'), [
    '40%refine mesh.cpp:20',
    '20%main main.cpp:10',
  ]);
  assert.deepEqual(await browser.texts('.callees .neighbour'), ['40%malloc libwork.so']);
  await browser.click('.callers .number', '20%');
  assert.equal(await text('#position'), '1 of 20');
  assert.deepEqual(await browser.texts('.stack code'), ['cells.push_back(cell);', 'solve(mesh);']);
  await browser.click('#next');
  const id = (await text('.sample-facts')).match(/sample (\d+)/)[1];
  const [sample] = JSON.parse(stackshot('samples', recording, '--json', '--id', id)).samples;
  assert.deepEqual([sample.time, ...sample.frames.map((frame) => frame.line)], [4.15, 21, 10]);
  await browser.click('.figures button', 'innermost');
  assert.equal(await text('#position'), '1 of 20');
  await browser.click('.stack button', 'main');
  assert.equal(await text('#position'), '1 of 70');
});

await scenario('a library call under a row opens the samples that it counts', async () => {
  await browser.open(page);
  const [, share] = stackshot('report', recording).match(/cells.push_back[^]*?spent in: malloc (\d+)/);
  await browser.click('.row', 'mesh.cpp:21');
  assert.match(await text('.row[aria-current]'), new RegExp(`spent in malloc ${share}%`));
  assert.deepEqual(await browser.texts('.parts .neighbour'), [`${share}%malloc`]);
  await browser.click('.parts .number');
  assert.equal(await text('#position'), '1 of 40');
  assert.equal(await text('.stepper .chip'), '✕ spent in malloc');
});

await scenario('a folded row of a library opens the samples that it counts', async () => {
  await browser.open(
    exported(
      synthetic([
        {
          threads: [
            {
              name: 'app',
              runs: [
                [30, [['start'], ['a'], ['b']]],
                [10, [['start'], ['a']]],
                [60, [['start'], ['c']]],
              ],
            },
          ],
        },
      ]),
      'bare.html',
    ),
  );
  for (const [index, share] of (await browser.texts('.row .share')).entries()) {
    await browser.evaluate((at) => document.querySelectorAll('.row')[at].click(), index);
    await browser.click('.figures button', 'share');
    assert.equal(await text('#position'), `1 of ${parseInt(share, 10)}`);
  }
});

await scenario('the samples of a row come in the order of the samples command', async () => {
  await browser.open(page);
  await browser.click('#unfold');
  await browser.click('.row .place', 'main.cpp:10');
  const printed = stackshot('samples', recording, '--site', 'main.cpp:10', '--top', '5');
  const ids = [...printed.matchAll(/^Sample (\d+)/gm)].map((match) => match[1]);
  assert.equal(ids.length, 5);
  for (const id of ids) {
    await browser.press('n');
    assert.match(await text('.sample-facts'), new RegExp(`sample ${id} `));
  }
});

await scenario('a menu ranks by function, module, process or thread, and the link keeps it', async () => {
  await browser.open(page);
  await select('by', 'f');
  assert.match(await fragment(), /by=function/);
  await browser.open(page, { fragment: await fragment() });
  await assertCountsAs(recording, '--by', 'function');
  await browser.click('.row', 'refine');
  assert.equal(await text('.line.here > :last-child'), 'cells.push_back(cell);');

  for (const by of ['module', 'process', 'thread']) {
    const shares = [...stackshot('report', recording, '--by', by).matchAll(/^ +(\d+%) +\d+-\d+/gm)].map(
      (row) => row[1],
    );
    assert.ok(shares.length > 0);
    await browser.open(exported(recording, 'by.html', '--by', by));
    assert.deepEqual(await browser.texts('.row .share'), shares, by);
    assert.doesNotMatch(await text('#detail'), /no line information/);
  }
  await select('by', 'l');
  await assertShowsAs(recording);
});

await scenario(
  'a library row has the neighbours of the callers command, and stays open under a filter',
  async () => {
    const path = library();
    await browser.open(exported(path, 'library.html'));
    await browser.click('.row.library .name', 'dgemm_');
    const listed = async () => (await browser.texts(':is(.owners, .callers, .callees) .number')).join();
    const expected = (...flags) =>
      [...stackshot('callers', 'dgemm_', path, ...flags).matchAll(/^ +(\d+%) +\d+-\d+/gm)]
        .map((row) => row[1])
        .join();
    assert.match(await text('.callers'), /factor.*update|update.*factor/);
    assert.equal(await listed(), expected());
    await select('state', 'R');
    assert.equal(await text('#detail h2'), 'dgemm_');
    assert.equal(await listed(), expected('--state', 'running'));
  },
);

await scenario('a row with several callers gives the share of each', async () => {
  const chain = (middle) => [['main', 'a.c', 1, 'go();'], ['enter'], ['outer'], [middle], ['inner']];
  const path = oneThread([35, chain('left')], [25, chain('right')], [40, [['main', 'a.c', 2, 'rest();']]]);
  assert.match(stackshot('report', path), /from: left 35%, right 25%/);
  await browser.open(exported(path, 'forks.html'));
  assert.match(await text('.row.library'), /inner.*from left 35%, right 25%/);
});

await scenario("the panel says why a template's line has more than its row", async () => {
  const sum = (type) => [
    ['main', 'a.c', type.length, 'sum(x);'],
    [`sum<${type}>`, 'sum.h', 7, 'total += x;'],
  ];
  await browser.open(
    exported(
      oneThread([10, sum('int')], [23, sum('float')], [67, [['main', 'a.c', 9, 'rest();']]]),
      't.html',
    ),
  );
  await browser.click('.row', 'sum<int>');
  assert.match(await text('.shared'), /The 33% beside line 7 .* has 10%/);
  assert.match(await text('.twins .neighbour'), /^23%sum<float>/);
});

await scenario('a long list keeps its length, its place and its keys', async () => {
  const runs = Array.from({ length: 300 }, (_, line) => [
    1,
    [['main', 'a.c', line + 1, `step${line + 1}();`]],
  ]);
  const long = exported(oneThread(...runs), 'long.html');
  await browser.open(long);
  await browser.click('#unfold');
  await browser.click('#view .more');
  await browser.box('.row', 'step249(');
  const before = await browser.box('.row', 'step248(');
  await browser.click('.row', 'step248(');
  assert.equal((await browser.texts('.row')).length, 250);
  assert.equal((await browser.box('.row', 'step248(')).y, before.y);
  await browser.press('j', 'j', 'j', 'j', 'k');
  assert.equal(await text('.row[aria-current] code'), 'step251();');
  assert.ok(await isInSight('.row[aria-current]'));
  await browser.open(long, { fragment: await fragment() });
  assert.ok(await isInSight('.row[aria-current]'));
  await browser.press('j');
  assert.equal(await text('.row[aria-current] code'), 'step252();');
});

await scenario('a search and own code narrow the rows and change no share', async () => {
  await browser.open(page, { fragment: '#thread=app' });
  await browser.press('/', ...'MESH.c', 'Enter');
  assert.deepEqual(await browser.texts('.row.match .share'), ['60%', '50%']);
  assert.equal(await text('#found'), '70%');
  await browser.click('#clear');
  await browser.click('#unfold');
  const counted = await text('#counted');
  assert.notEqual(await text('.row.library'), '');
  await browser.click('#mine');
  assert.equal(await text('.row.library'), '');
  assert.equal(await text('#counted'), counted);
});

await scenario('the search finds whatever text the page shows, and Esc clears it', async () => {
  await browser.open(page, { fragment: '#thread=app' });
  const rows = await text('.row');
  await browser.press('/', ...'malloc ');
  assert.equal(await text('#found'), '40%');
  await browser.press('Escape');
  assert.deepEqual([await valueOf('text'), await text('#found'), await text('.row')], ['', '', rows]);
  for (const [typed, share] of [
    ['refine mesh.cpp:21', '60%'],
    ['refine (mesh.cpp:21)', '60%'],
    ['  refine\tmesh.cpp:21  cells.push_back(cell);', '60%'],
    ['…fine (mesh.c…', '70%'],
    ['[missing frames]', '2%'],
    ['refine nonsense', 'nothing matches'],
  ]) {
    await browser.evaluate(
      (hash) => (location.hash = hash),
      `${new URLSearchParams({ thread: 'app', text: typed })}`,
    );
    await browser.settle();
    assert.equal(await text('#found'), share, typed);
  }
});
