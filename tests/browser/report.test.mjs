// The pages in a real browser, used by mouse and keyboard.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { Browser } from './browser.mjs';
import {
  MARKUP,
  exported,
  hostile,
  ranks,
  recordTarget,
  report,
  solver,
  stackshot,
  synthetic,
} from './recordings.mjs';

const VIEWS = ['Ranking', 'Flame graph', 'Call graph', 'Timeline'];
const skipGraph = spawnSync('dot', ['-V']).status !== 0;
const browser = await Browser.start();
const recording = solver();
const page = exported(recording, 'solver.html');

/** Tests share the browser, so they run one by one. Each fails on any error in the console. */
function scenario(name, steps) {
  return test(name, async () => {
    browser.problems = [];
    await steps();
    assert.deepEqual(browser.problems, []);
  });
}

const text = async (selector) => (await browser.texts(selector)).join('|');
const fragment = () => browser.evaluate(() => location.hash);
const points = (share) =>
  share > 0 && share < 0.005 ? '<1' : share < 1 ? Math.min(99, Math.round(share * 100)) : 100;

/** The parts of the page that would have to be scrolled sideways. */
const tooWide = () =>
  browser.evaluate(() =>
    [...document.querySelectorAll('html, #pane, #detail, dialog')]
      .filter((node) => node.scrollWidth > node.clientWidth)
      .map((node) => node.id || node.tagName),
  );

async function select(menu, typed) {
  await browser.evaluate((id) => document.getElementById(id).focus(), menu);
  await browser.press(...typed, 'Escape');
}

/** Compares the page's own figures with the report's, and then those that it shows. */
async function assertCountsAs(path, ...options) {
  const expected = report(path, ...options);
  const exact = await browser.evaluate(() => currentCount().rows.map(({ share }) => share));
  assert.equal(await text('#counted'), `${expected.samples.toLocaleString('en')} samples`);
  assert.equal(exact.length, expected.sites.length);
  expected.sites.forEach((site, index) => {
    for (const [ours, theirs] of [
      ['value', 'share'],
      ['low', 'low'],
      ['high', 'high'],
    ]) {
      assert.ok(
        Math.abs(exact[index][ours] - site[theirs]) < 1e-4,
        `${theirs} of ${JSON.stringify(site)}: ${exact[index][ours]}`,
      );
    }
  });
  if ((await text('#unfold')).startsWith('List')) await browser.click('#unfold');
  while ((await browser.texts('#view .more')).length > 0) await browser.click('#view .more');
  const shown = await browser.evaluate(() =>
    [...document.querySelectorAll('.row')].map((row) =>
      [
        row.querySelector('.place')?.textContent.match(/:(\d+)$/)?.[1] ?? null,
        row.querySelector('.range').title.replace(/\D/g, ''),
      ].join(),
    ),
  );
  assert.deepEqual(
    shown.sort(),
    expected.sites.map((site) => [options.includes('module') ? null : site.line, site.hits].join()).sort(),
  );
  (await browser.texts('.row .share')).forEach((share, index) =>
    assert.equal(share, `${points(exact[index].value)}%`),
  );
}

await scenario('the page opens on the rows of the first screen, with bars and intervals', async () => {
  await browser.open(page);
  const screen = [...stackshot('report', recording).matchAll(/^ +(\d+%) +(\d+)-(\d+)/gm)];
  assert.ok(screen.length > 3);
  assert.deepEqual(
    await browser.texts('.row .share'),
    screen.map((row) => row[1]),
  );
  assert.deepEqual(
    await browser.texts('.row .range'),
    screen.map((row) => `${row[2]}–${row[3]}%`),
  );
  const [track, fill] = [await browser.box('.row .bar'), await browser.box('.row .fill')];
  assert.equal(`${Math.round((100 * fill.width) / track.width)}%`, screen[0][1]);
  assert.match(await text('.idle'), /1 thread in work \(pool.cpp:3\), futex/);
  assert.match(await text('#status .warning'), /no table in libwork.so/);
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

await scenario('random recordings count as in the report under random filters', async () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const some = (most, make) => Array.from({ length: 1 + below(most) }, (_, index) => make(index));
  const stack = () => some(5, () => below(6)).map((line) => [`f${line % 3}`, 'f.c', line + 1, 'f();']);
  const run = () => [
    4 + below(40),
    stack(),
    below(2) ? { syscall: ['read', 'futex', 'wait4'][below(3)] } : {},
  ];
  for (let round = 0; round < 6; round++) {
    const path = synthetic(
      some(3, (rank) => ({
        rank,
        rate: 5 << below(3),
        threads: some(4, (index) => ({ name: `t${index % 2}`, runs: some(3, run) })),
      })),
    );
    const filters = Object.entries({ thread: 't0', rank: '0', from: '0.05', to: `${1 + below(4)}` }).filter(
      () => below(2),
    );
    await browser.open(exported(path, 'random.html'), { fragment: `#${new URLSearchParams(filters)}` });
    await assertCountsAs(path, ...filters.flatMap(([name, value]) => [`--${name}`, value]));
  }
});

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
  const id = (await text('#sample-facts')).match(/sample (\d+)/)[1];
  const [sample] = JSON.parse(stackshot('samples', recording, '--json', '--id', id)).samples;
  assert.deepEqual([sample.time, ...sample.frames.map((frame) => frame.line)], [4.15, 21, 10]);
  await browser.click('.figures button', 'innermost');
  assert.equal(await text('#position'), '1 of 20');
  await browser.click('.stack button', 'main');
  assert.equal(await text('#position'), '1 of 70');
});

await scenario('a library call under a row opens the samples that it counts', async () => {
  await browser.open(page);
  const [, share] = stackshot('report', recording).match(/cells.push_back.*\n +spent in: malloc (\d+)/);
  await browser.click('.row', 'mesh.cpp:21');
  assert.match(await text('.row[aria-current]'), new RegExp(`spent in malloc ${share}%`));
  assert.deepEqual(await browser.texts('.calls .neighbour'), [`${share}%malloc`]);
  await browser.click('.calls .number');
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
    await browser.click(`.row:nth-child(${index + 1})`);
    await browser.click('.figures button', 'share');
    assert.equal(await text('#position'), `1 of ${parseInt(share, 10)}`);
  }
});

await scenario('search and own code narrow the rows and change no share', async () => {
  await browser.open(page, { fragment: '#thread=app' });
  await browser.press('/', ...'MESH.c', 'Enter');
  assert.deepEqual(await browser.texts('.row .share'), ['60%', '50%']);
  assert.equal(await text('#found'), '70%');
  await browser.click('#clear');
  await browser.click('#unfold');
  assert.notEqual(await text('.row.library'), '');
  await browser.click('#mine');
  assert.equal(await text('.row.library'), '');
  assert.equal(await text('#counted'), '200 samples');
});

await scenario('the flame graph zooms and marks what is searched for', async () => {
  await browser.open(page, { fragment: '#thread=app' });
  await browser.click('#views button', 'Flame');
  const part = async (label) =>
    (await browser.box('.frame', label)).width / (await browser.box('.flame')).width;
  assert.ok(Math.abs((await part('main.cpp:11')) - 0.28) < 0.005);
  assert.ok(Math.abs((await part('[missing frames]')) - 0.02) < 0.005);
  await browser.click('.frame', 'main.cpp:10');
  assert.ok(Math.abs((await part('malloc')) - 40 / 70) < 0.005);
  assert.doesNotMatch(await text('.frame'), /note/);
  await browser.click('#unzoom');
  await browser.press('/', ...'write', 'Enter');
  assert.equal(await text('.frame.match'), 'write (libwork.so)');
  await browser.click('.frame', 'All samples');
  await browser.press('ArrowDown', 'ArrowRight', 'ArrowDown', 'Enter');
  assert.equal(await text('#detail h2'), 'note');
});

await scenario('the call graph follows the filters and opens its sites', async () => {
  await browser.open(page, { fragment: '#view=graph' });
  if (skipGraph) return assert.match(await text('#view'), /Graphviz was not installed/);
  assert.match(await text('.node'), /30%\s+mesh.cpp:21/);
  await select('thread', 'a');
  assert.match(await text('.node'), /60%\s+mesh.cpp:21/);
  assert.deepEqual((await browser.texts('.edge:not(.absent) text')).map((label) => label.trim()).sort(), [
    '20%',
    '28%',
    '28%',
    '40%',
    '40%',
    '40%',
    '50%',
  ]);
  await browser.click('.edge text', '20%');
  assert.equal(await text('#position'), '1 of 20');
  await browser.click('.node', 'log.cpp:5');
  assert.equal(await text('#detail h2'), 'note');
});

await scenario('dragging on the timeline picks an interval, and a click a sample', async () => {
  await browser.open(page, { fragment: '#view=timeline' });
  const { x, y, width } = await browser.box('.lanes');
  const colourAt = (part) =>
    browser.evaluate((across) => {
      const canvas = document.querySelector('canvas');
      return canvas
        .getContext('2d')
        .getImageData(canvas.width * across, canvas.height / 6, 1, 1)
        .data.join();
    }, part);
  assert.equal(await colourAt(0.105), await colourAt(0.505));
  assert.notEqual(await colourAt(0.105), await colourAt(0.805));

  await browser.drag({ x: x + width * 0.9, y: y + 5 }, { x: x + width * 0.6, y: y + 5 });
  const chosen = new URLSearchParams((await fragment()).slice(1));
  assert.ok(Math.abs(chosen.get('from') - 6) < 0.03 && Math.abs(chosen.get('to') - 9) < 0.03);
  await browser.press('1');
  assert.match(await text('#status'), /2 idle threads/);
  await assertCountsAs(recording, '--from', chosen.get('from'), '--to', chosen.get('to'));

  await browser.open(page, { fragment: '#view=timeline' });
  await browser.drag({ x: x + width * 0.805, y: y + 5 }, { x: x + width * 0.805, y: y + 5 });
  assert.match(await text('#sample-facts'), /blocked in write.* 8\.050 s/);
});

await scenario('the fragment restores the view, Back leaves it, and nonsense in it is harmless', async () => {
  await browser.open(page);
  await browser.press('j', 'n', 'n', 'o', 't');
  assert.match(await text('#position'), /^2 of/);
  const before = await text('.panes');
  await browser.open(page, { fragment: await fragment() });
  assert.equal(await text('.panes'), before);
  await browser.press('2');
  await browser.evaluate(() => history.back());
  await browser.until(() => document.querySelector('.row') !== null);
  await browser.press('Escape');
  assert.equal(await text('#detail'), '');
  for (const view of ['', 'flame', 'graph', 'timeline', 'constructor']) {
    await browser.open(page, {
      fragment: `#view=${view}&site=length&sample=-1&zoom=99.x&from=y&via=caller.__proto__&%=%`,
    });
    assert.equal(await text('#counted'), '200 samples');
  }
});

await scenario('each site shows its spread over ranks, weighted by time', async () => {
  const path = ranks();
  await browser.open(exported(path, 'ranks.html'));
  const spread = 'least 4% (rank 3), median 15%, most 90% (rank 0)';
  assert.ok((await text('.row')).includes(spread));
  await browser.click('.row', 'sim.cpp:4');
  assert.ok((await text('.spread')).includes(spread));
  await browser.click('.ranks button:nth-child(3)');
  assert.match(await text('#sample-facts'), /rank 2/);
  await assertCountsAs(path);
  await browser.open(exported(path, 'ranks.html'), { fragment: '#rank=1' });
  await assertCountsAs(path, '--rank', '1');
});

await scenario('markup in a name, a path or a source line stays text', async () => {
  const path = hostile();
  const foreign = () => browser.evaluate(() => document.querySelectorAll('img, [onerror]').length);
  await browser.open(exported(path, 'hostile.html'));
  for (const place of ['h1', 'title', '.row code', '.line', '#detail header', '#thread', '.warning']) {
    assert.ok((await text(place)).includes(MARKUP), place);
  }
  await browser.press('n');
  assert.ok((await text('#sample-facts')).includes(MARKUP));
  for (const view of VIEWS) {
    await browser.click('#views button', view);
    if (view === 'Call graph' && !skipGraph) assert.ok((await text('.node')).includes(MARKUP.slice(0, 30)));
    assert.equal(await foreign(), 0);
  }
  for (const [name, format] of [
    ['a.svg', 'flamegraph'],
    ['index.html', 'index'],
    ...(skipGraph ? [] : [['a.svg', 'svg']]),
  ]) {
    await browser.open(exported(path, name, '-f', format));
    assert.ok((await text(':root')).includes(MARKUP), format);
    assert.equal((await foreign()) + (await browser.texts('parsererror')).length, 0);
  }
});

await scenario('the stand-alone flame graph zooms', async () => {
  await browser.open(exported(recording, 'a.flame.svg', '--thread', 'app'));
  const width = () =>
    browser.evaluate(
      () =>
        [...document.querySelectorAll('#frames > svg')].find((box) => box.textContent.includes('malloc'))
          .width.baseVal.valueInSpecifiedUnits,
    );
  assert.equal(await width(), 40);
  await browser.click('#frames > svg', 'mesh.cpp:20');
  assert.equal(Math.round(await width()), 80);
  assert.equal(await browser.evaluate(() => markMatches('refine')), 70);
});

await scenario('the index leads to the report', async () => {
  await browser.open(exported(recording, 'index.html', '-f', 'index'));
  assert.equal(await browser.evaluate(() => document.querySelector('a').protocol), 'file:');
  const target = await browser.evaluate(() => decodeURI(document.querySelector('a').pathname));
  await browser.open(target);
  assert.equal(await text('#counted'), '200 samples');
});

await scenario('a real program of 200 threads counts right and fits a phone, light and dark', async () => {
  const path = await recordTarget('crowd');
  const crowd = exported(path, 'crowd.html');
  await browser.open(crowd);
  await assertCountsAs(path);
  await browser.open(crowd, { fragment: '#thread=worker&state=blocked&to=1.2' });
  await assertCountsAs(path, '--thread', 'worker', '--state', 'blocked', '--to', '1.2');

  const grounds = new Set();
  for (const dark of [false, true]) {
    await browser.open(crowd, { width: 375, dark });
    grounds.add(await browser.evaluate(() => getComputedStyle(document.body).backgroundColor));
    for (const view of VIEWS) {
      await browser.click('#views button', view);
      assert.deepEqual(await tooWide(), [], view);
    }
    assert.equal((await browser.texts('.lane-names button')).length, 200);
  }
  assert.equal(grounds.size, 2);
});

await scenario("every view fits a small phone, however wide the reader's font is", async () => {
  const openNarrow = async (path) => {
    await browser.open(path, { width: 320 });
    await browser.evaluate(() => document.body.style.setProperty('font-family', 'monospace'));
  };
  for (const path of [recording, ranks()]) {
    await openNarrow(exported(path, 'narrow.html'));
    for (const key of '4321jn?') {
      await browser.press(key);
      assert.deepEqual(await tooWide(), [], `after the key ${key}`);
    }
    await openNarrow(exported(path, 'index.html', '-f', 'index'));
    assert.deepEqual(await tooWide(), [], 'index');
  }
});

await scenario('a page with no sample and one with a very deep stack still work', async () => {
  const deep = [['main', 'a.c', 1, 'f();'], ...Array(5000).fill(['f', 'a.c', 2, 'f();'])];
  const path = synthetic([{ threads: [{ name: 'app', runs: [[1, deep]] }] }]);
  await browser.open(exported(path, 'deep.html'));
  await browser.press('n');
  assert.match(await text('.stack'), /4,999 more recursive frames/);
  await browser.press('4', '3', '2');
  assert.match(await text('#view'), /go deeper/);
  await browser.open(exported(path, 'empty.html', '--from', '9'));
  for (const key of '1234') {
    await browser.press(key);
    assert.match(await text('#view'), /no sample/);
  }
});

await browser.close();
