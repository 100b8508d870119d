// The flame graphs, the call graph and the timeline.

import assert from 'node:assert/strict';
import { assertCountsAs } from './compare.mjs';
import { exported, oneThread } from './recordings.mjs';
import { browser, fragment, isInSight, page, recording, scenario, select, text } from './support.mjs';

await scenario('the flame graph zooms and marks what is searched for', async () => {
  await browser.open(page, { fragment: '#thread=app' });
  await browser.click('#views button', 'Flame');
  const part = async (label) =>
    (await browser.box(`.frame[title*="${label}"]`)).width / (await browser.box('.flame')).width;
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

await scenario('a recursion is one level, until the reader unfolds it', async () => {
  const runs = Array.from({ length: 49 }, (_, depth) => [
    1,
    [['main', 'a.c', 1], ...Array(depth).fill(['walk', 'a.c', 5]), ['walk', 'a.c', 9]],
  ]);
  await browser.open(exported(oneThread(...runs), 'walk.html'), { fragment: '#view=flame' });
  assert.deepEqual(await browser.texts('.frame'), [
    'All samples',
    'main (a.c:1)',
    'walk (a.c:5)',
    '',
    'walk (a.c:9)',
  ]);
  await browser.click('#levels');
  assert.equal((await browser.texts('.frame[title*="a.c:9"]')).length, 49);
});

await scenario("a site's boxes under several callers can be merged", async () => {
  await browser.open(page, { fragment: '#view=flame&thread=app&levels=1' });
  const boxes = () =>
    browser.evaluate(() =>
      [...document.querySelectorAll('.frame[title*="mesh.cpp:21"]')].map((box) => box.title.match(/\d+%/)[0]),
    );
  assert.deepEqual(await boxes(), ['20%', '40%']);
  await browser.click('.frame[title*="mesh.cpp:21"]');
  await browser.click('#merge');
  assert.deepEqual(await boxes(), ['60%']);
  assert.match(await text('.frame'), /malloc/);
});

await scenario('the call graph follows the filters and opens its sites', async () => {
  await browser.open(page, { fragment: '#view=graph&thread-time=1' });
  assert.match(await text('.node'), /30%\s+mesh.cpp:21/);
  await select('thread', 'a');
  assert.match(await text('.node'), /60%\s+mesh.cpp:21/);
  assert.deepEqual((await browser.texts('.edge title')).map((label) => label.trim()).sort(), [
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

await scenario('the call graph zooms about the choice, fits, resets and pans', async () => {
  const runs = Array.from({ length: 12 }, (_, index) => [
    20 - index,
    [
      ['main', 'a.c', index + 1, `call_number_${index}(of, many);`],
      [`f${index}`, 'b.c', index + 1, 'work();'],
    ],
  ]);
  const wide = exported(oneThread(...runs), 'wide.html');
  const nodesInSight = () =>
    browser.evaluate(
      () =>
        [...document.querySelectorAll('.node')].filter((node) => {
          const { x, y, width, height } = node.getBoundingClientRect();
          return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }).length,
    );
  const place = () =>
    browser.evaluate(() => document.querySelector('#graph svg').getBoundingClientRect().toJSON());
  for (const width of [1366, 390]) {
    await browser.open(wide, { fragment: '#view=graph', width });
    const start = await place();
    assert.ok((await nodesInSight()) > 0);
    await browser.press('+', '+', '+', '+');
    assert.ok((await nodesInSight()) > 0 && (await place()).width > 2 * start.width);

    const card = await browser.box('#graph');
    const middle = { x: card.x + card.width / 2, y: card.y + card.height / 2 };
    const before = await place();
    const step = before.left < card.left - 100 ? 80 : -80;
    await browser.drag(middle, { x: middle.x + step, y: middle.y });
    assert.ok(Math.abs((await place()).x - before.x - step) < 2);
    assert.deepEqual(await browser.evaluate(() => [`${getSelection()}`, location.hash]), ['', '#view=graph']);
    const panned = await place();
    await browser.press('+', '-');
    assert.ok(Math.abs((await place()).x - panned.x) < 3);

    await browser.click('#fit');
    assert.equal(await nodesInSight(), 24);
    await browser.click('#reset');
    assert.equal((await place()).width, start.width);
    await browser.click('#fit');
    await browser.click('.node', 'b.c:12');
    assert.equal(await text('#detail h2'), 'f11');
    assert.ok(await isInSight('.node.here'));
    await browser.press(...'++++++');
    assert.ok(await isInSight('.node.here'));
    await browser.click('.callers .title');
    assert.ok(await isInSight('.node.here'));
  }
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
  await assertCountsAs(recording, '--from', chosen.get('from'), '--to', chosen.get('to'));

  await browser.open(page, { fragment: '#view=timeline' });
  await browser.drag({ x: x + width * 0.805, y: y + 5 }, { x: x + width * 0.805, y: y + 5 });
  assert.match(await text('.sample-facts'), /blocked in write.* 8\.050 s/);
});

await scenario(
  'a typed interval replaces the old one, loses no click, and is refused backwards',
  async () => {
    await browser.open(page, { fragment: '#view=timeline&from=1&to=3.25' });
    const retype = async (...keys) => {
      await browser.evaluate(
        () => document.getElementById('from').focus() ?? document.getElementById('from').select(),
      );
      await browser.press(...keys);
    };
    await retype('2', 'Tab', '4');
    await browser.click('.lane-names button', 'helper');
    assert.equal(await fragment(), '#view=timeline&thread=101&from=2&to=4');
    await retype('6', 'Tab');
    assert.match(await text('#interval-problem'), /6 s, is later than the end, 4 s/);
    assert.match(await fragment(), /from=2&to=4/);
    await browser.press('8', 'Enter');
    assert.deepEqual([await text('#interval-problem'), await text('#counted')], ['', '20 samples']);
  },
);

await scenario('the stand-alone flame graph zooms', async () => {
  await browser.open(exported(recording, 'a.flame.svg', '--thread', 'app', '--all'));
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
