// History, focus, narrow screens and odd input.

import assert from 'node:assert/strict';
import { assertShowsAs } from './compare.mjs';
import { MARKUP, exported, hostile, ranks, synthetic, oneThread, lockedPool } from './recordings.mjs';
import {
  VIEWS,
  browser,
  focused,
  fragment,
  goBack,
  page,
  recording,
  scenario,
  text,
  valueOf,
} from './support.mjs';

await scenario('the fragment restores the view, Back leaves it, and nonsense in it is harmless', async () => {
  await browser.open(page);
  await browser.press('j', 'n', 'n', 'o');
  assert.match(await text('#position'), /^2 of/);
  const before = await text('.panes');
  await browser.open(page, { fragment: await fragment() });
  assert.equal(await text('.panes'), before);
  await browser.press('2');
  await browser.evaluate(() => history.back());
  await browser.until(() => document.querySelector('.row') !== null);
  await browser.press('Escape');
  assert.equal(await text('#detail'), '');
  const counted = await text('#counted');
  for (const view of ['', 'flame', 'graph', 'timeline', 'constructor']) {
    await browser.open(page, {
      fragment: `#view=${view}&site=length&sample=-1&zoom=99.x&from=y&via=caller.__proto__&by=constructor&%=%`,
    });
    assert.equal(await text('#counted'), counted);
  }
});

await scenario('Back undoes a search in one step, and never the theme', async () => {
  await browser.open(page);
  const ground = () => browser.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const first = await ground();
  await browser.press('2', '/', ...'mesh', 'Enter', 't');
  const second = await ground();
  assert.notEqual(second, first);
  await goBack();
  assert.deepEqual([await fragment(), await valueOf('text'), await ground()], ['#view=flame', '', second]);
  await browser.open(page);
  assert.equal(await ground(), second);
  await browser.press('t');
});

await scenario('no control drops the focus', async () => {
  const settings = [
    '#thread=app&from=1',
    '#panel=samples&via=blocked',
    '#view=flame',
    '#view=graph',
    '#view=timeline',
  ];
  for (const setting of settings) {
    await browser.open(page, { fragment: setting });
    const dropped = await browser.evaluate((start) => {
      const controls = () => [...document.querySelectorAll('.panes button, #views button, .node, #levels')];
      return controls().flatMap((_, index) => {
        location.replace(start);
        dispatchEvent(new HashChangeEvent('hashchange'));
        const control = controls()[index];
        control.focus();
        control.dispatchEvent(new MouseEvent('click', { bubbles: true }));
        return document.activeElement === document.body ? [control.textContent] : [];
      });
    }, setting);
    assert.deepEqual(dropped, [], setting);
  }
});

await scenario('the keyboard goes into the panel of a phone, and comes back to its row', async () => {
  await browser.open(page, { width: 390 });
  await browser.press('j', 'j');
  const row = await focused();
  await browser.press('Enter', 'Tab');
  assert.ok(await browser.evaluate(() => document.getElementById('detail').contains(document.activeElement)));
  await browser.press('Escape');
  assert.equal(await focused(), row);
});

await scenario('markup in a name, a path or a source line stays text', async () => {
  const path = hostile();
  const foreign = () => browser.evaluate(() => document.querySelectorAll('img, [onerror]').length);
  await browser.open(exported(path, 'hostile.html'), { fragment: '#thread=100' });
  for (const place of ['h1', 'title', '.row code', '.line', '#detail header', '#thread', '.warning']) {
    assert.ok((await text(place)).includes(MARKUP), place);
  }
  await browser.press('n');
  assert.ok((await text('.sample-facts')).includes(MARKUP));
  for (const view of VIEWS) {
    await browser.click('#views button', view);
    if (view === 'Call graph') assert.ok((await text('.node')).includes(MARKUP.slice(0, 30)));
    assert.equal(await foreign(), 0);
  }
  for (const [name, format] of [
    ['a.svg', 'flamegraph'],
    ['index.html', 'index'],
    ['a.svg', 'svg'],
  ]) {
    await browser.open(exported(path, name, '-f', format));
    // A finding has only the start of a long name.
    assert.ok((await text(':root')).includes(format === 'index' ? MARKUP.slice(2, 30) : MARKUP), format);
    assert.equal((await foreign()) + (await browser.texts('parsererror')).length, 0);
  }
});

await scenario('the index leads to the report', async () => {
  await browser.open(exported(recording, 'index.html', '-f', 'index'));
  assert.equal(await browser.evaluate(() => document.querySelector('a').protocol), 'file:');
  const target = await browser.evaluate(() => decodeURI(document.querySelector('a').pathname));
  await browser.open(target);
  await assertShowsAs(recording);
});

/** The parts of the page that would have to be scrolled sideways. */
const tooWide = () =>
  browser.evaluate(() =>
    [...document.querySelectorAll('html, #pane, #detail, dialog')]
      .filter((node) => node.scrollWidth > node.clientWidth)
      .map((node) => node.id || node.tagName),
  );

await scenario("every view fits a small phone, however wide the reader's font is", async () => {
  const openNarrow = async (path) => {
    await browser.open(path, { width: 320 });
    await browser.evaluate(() => document.body.style.setProperty('font-family', 'monospace'));
  };
  for (const path of [lockedPool(), ranks()]) {
    await openNarrow(exported(path, 'narrow.html'));
    for (const key of '4321jn?') {
      await browser.press(key);
      assert.deepEqual(await tooWide(), [], `after the key ${key}`);
    }
    await openNarrow(exported(path, 'index.html', '-f', 'index'));
    assert.deepEqual(await tooWide(), [], 'index');
  }
});

await scenario('a name that is cut has room for the mark', async () => {
  const name = 'Worker::internal::dense_assignment_loop_with_a_long_name';
  const path = oneThread([
    30,
    [
      ['main', 'a.c', 1, 'go();'],
      [name, 'Wide_file_name_that_goes_on.hpp', 7, 'x;'],
    ],
  ]);
  await browser.open(exported(path, 'cut.html'), { fragment: '#site=1&panel=samples', width: 320 });
  const cut = await browser.evaluate(() => {
    const ruler = document.createElement('canvas').getContext('2d');
    return [...document.querySelectorAll('.stack .here .title span')]
      .filter((part) => part.children.length === 0 && part.scrollWidth > part.clientWidth)
      .map((part) => {
        const style = getComputedStyle(part);
        ruler.font = `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
        return (
          style.textOverflow === 'ellipsis' &&
          ruler.measureText(`${part.textContent[0]}…`).width <= part.clientWidth
        );
      });
  });
  assert.deepEqual(cut, [true, true, true]);
  await browser.press('Escape', '2');
  assert.match((await browser.texts('.frame')).at(-1), /^…dense_assignment/);
  await browser.press('3');
  assert.match(await text('.node'), /…\w*_assignment_loop/);
});

await scenario('a page with no sample and one with a very deep stack still work', async () => {
  const deep = [['main', 'a.c', 1, 'f();'], ...Array(5000).fill(['f', 'a.c', 2, 'f();'])];
  const path = synthetic([{ threads: [{ name: 'app', runs: [[1, deep]] }] }]);
  await browser.open(exported(path, 'deep.html'));
  await browser.press('n');
  assert.match(await text('.stack'), /4,999 more recursive frames/);
  await browser.press('4', '3', '2');
  assert.equal((await browser.texts('.frame')).length, 3);
  await browser.click('#levels');
  assert.match(await text('#view'), /go deeper/);
  await browser.open(exported(path, 'empty.html', '--from', '9'));
  for (const key of '1234') {
    await browser.press(key);
    assert.match(await text('#view'), /no sample/);
  }
});
