// Holds what the page shows against what the commands print.

import assert from 'node:assert/strict';
import { report, stackshot } from './recordings.mjs';
import { browser, showAllRows, text } from './support.mjs';

const squeezed = (words) => words.replace(/\s+/g, ' ').trim();

/** An exact half in the last digit goes either way, by the order in which it was summed. */
const assertClose = (ours, theirs, words) => assert.ok(Math.abs(ours - theirs) < 0.11, `${ours} in ${words}`);

/** The titles of a command's output, each with its rows. */
function printedSections(output) {
  const sections = [];
  for (const line of output.split('\n')) {
    const row = line.match(/^ +(<?\d+%) +(\d+)-(\d+) +(.*)/);
    const wait = line.match(/^ +(\d+\.\d) threads +(.*)/);
    if (/^\S/.test(line)) sections.push({ title: line, rows: [] });
    else if (row) sections.at(-1).rows.push({ numbers: `${row[1]} ${row[2]}–${row[3]}%`, words: row[4] });
    else if (wait) sections.at(-1).rows.push({ threads: wait[1], words: wait[2] });
    else if (sections.at(-1)?.rows.length > 0) sections.at(-1).rows.at(-1).words += ` ${squeezed(line)}`;
  }
  return sections.filter(({ rows }) => rows.length > 0);
}

function shownSections() {
  return browser.evaluate(() =>
    [...document.querySelectorAll('section:has(.row), section.waits')].map((section) => ({
      title: section.querySelector('h2 span').textContent,
      rows: [...section.querySelectorAll('.row, .wait')].map((row) => ({
        numbers:
          row.querySelector('.range') &&
          ['.share', '.range'].map((part) => row.querySelector(part).textContent).join(' '),
        threads: row.querySelector('.wait > b')?.textContent,
        name: row.querySelector(row.matches('.mine') ? '.place' : '.name')?.textContent.trim(),
        remarks: [...row.querySelectorAll('.remark')].map((remark) => remark.textContent),
        speedup: row.querySelector('.speedup')?.textContent.match(/[\d.]+/)[0],
      })),
    })),
  );
}

function assertSameRow({ name = '', remarks, speedup, threads, numbers }, theirs, setting) {
  const words = `${theirs.words} (${setting})`;
  const said = (pattern) => remarks.map((remark) => remark.match(pattern)?.[1]).find(Boolean);
  assert.ok(words.includes(name), `${name} in ${words}`);
  assertClose(threads ?? 0, theirs.threads ?? 0, words);
  if (speedup) assertClose(speedup, words.match(/^>?([\d.]+)x /)?.[1] ?? 0, words);
  // A row of just 5% may fall on either side of the limit for this note.
  if (!numbers?.startsWith('5%'))
    assertClose(said(/^keeps (\S+)/) ?? 0.45, words.match(/keeps (\S+) threads/)?.[1] ?? 0.45, words);
  if (!words.includes(' sites: '))
    assert.equal(said(/^spent in (.+? <?\d+%)/), words.match(/spent in: (.+? <?\d+%)/)?.[1], words);
  assert.equal(
    said(/^(.* only here)/),
    words.match(/<?\d+% is in other rows, and <?\d+% only here/)?.[0],
    words,
  );
  assert.equal(said(/^blocked in .+? (\d+%)/), words.match(/blocked (\d+%)/)?.[1], words);
  for (const lead of ['from', 'for'])
    assert.equal(!!said(new RegExp(`^(${lead}) `)), words.includes(`${lead}: `), words);
  assert.equal(!!said(/^(the holder)/), words.includes('the holder is at'), words);
}

function outline(sections) {
  return sections.map(({ title, rows }) => [title, ...rows.map((row) => row.numbers ?? 'waits')]);
}

/** The table has the report's sections, rows, numbers and notes. Gives how many rows. */
export async function assertShowsAs(path, ...options) {
  const expected = printedSections(stackshot('report', path, '--top', '1000', ...options));
  await showAllRows();
  const shown = await shownSections();
  assert.deepEqual(outline(shown), outline(expected), options.join(' '));
  const theirs = expected.flatMap(({ rows }) => rows);
  const ours = shown.flatMap(({ rows }) => rows);
  for (const [index, row] of ours.entries()) assertSameRow(row, theirs[index], options.join(' '));
  return ours.length;
}

/** Compares the page's own figures for every site with the report's, and then those that it shows. */
export async function assertCountsAs(path, ...options) {
  const rows = printedSections(stackshot('report', path, '--all', ...options)).flatMap(
    (section) => section.rows,
  );
  if ((await text('#unfold')).startsWith('List')) await browser.click('#unfold');
  await showAllRows();
  const shown = (await shownSections()).flatMap((section) => section.rows);
  const figures = (some) =>
    some.flatMap(({ numbers }) => (numbers && !numbers.startsWith('0%') ? [numbers] : [])).sort();
  assert.deepEqual(figures(shown), figures(rows), options.join(' '));

  const { byWall, exact } = await browser.evaluate(() => ({
    byWall: currentCount().byWall,
    exact: currentCount()
      .ranking(rankedBy())
      .map(({ share }) => share.value),
  }));
  if (options.includes('thread')) return;
  const shares = report(path, ...options).sites.map((site) => (byWall ? site.wall : site.share));
  const expected = shares.filter((share) => share > 0).sort((a, b) => b - a);
  // The JSON lists no site of a thread that it sets aside as idle, though one may have work by the wall clock.
  if (!byWall) assert.equal(exact.length, expected.length);
  for (const share of expected)
    assert.ok(
      exact.some((ours) => Math.abs(ours - share) < 1e-4),
      `${share} in ${exact}`,
    );
}

/** The open panel has the lists of `callers` for a line, and the shares and waits of `annotate`. */
export async function assertPanelAs(path, place, ...options) {
  const setting = `${place} ${options.join(' ')}`;
  const shown = await browser.evaluate(() => {
    const list = (kind) =>
      [...document.querySelectorAll(`#detail .${kind} .neighbour`)].map((row) => [
        row.querySelector('.number').textContent,
        row.querySelector('.name').textContent,
      ]);
    return {
      'Reached from your code': list('owners'),
      'Called from': list('callers'),
      'Leads to': list('callees'),
      share: document.querySelector('.figures b').textContent,
      waiting: [...document.querySelectorAll('.figures button')].find((figure) =>
        figure.textContent.endsWith('wait here'),
      )?.firstChild.textContent,
      lines: [...document.querySelectorAll('#source .line:not(.gap)')].map((line) => ({
        share: line.firstChild.textContent,
        waiting: line.querySelector('.waiting')?.textContent,
        number: line.querySelector('.faint').textContent,
        source: line.lastChild.textContent,
      })),
    };
  });
  const callers = stackshot('callers', place, path, '--top', '1000', ...options);
  assert.equal(shown.share, callers.match(/^\S+ (<?\d+%)/)[1], setting);
  assertClose(shown.waiting ?? 0, callers.match(/On average ([\d.]+) threads wait/)?.[1] ?? 0, setting);
  for (const title of ['Reached from your code', 'Called from', 'Leads to']) {
    const rows = printedSections(callers).find((section) => section.title === title)?.rows ?? [];
    const shares = rows.map(({ numbers }) => numbers.split(' ')[0]);
    assert.deepEqual(
      shown[title].map(([share]) => share),
      shares.slice(0, 8),
      `${title} ${setting}`,
    );
    for (const [share, name] of shown[title])
      assert.ok(
        rows.some(({ words }, index) => shares[index] === share && words.includes(name)),
        `${name} ${setting}`,
      );
  }
  const printed = stackshot('annotate', place.split(':')[0], path, ...options).split('\n');
  assert.ok(shown.lines.length > 0);
  for (const { share, waiting, number, source } of shown.lines) {
    const [figures] = printed
      .find((line) => line.endsWith(` ${number}  ${source}`))
      .split(` ${number}  ${source}`);
    assert.equal(share, figures.slice(0, 6).trim(), `line ${number} ${setting}`);
    assertClose(waiting ?? 0, figures.match(/\d+\.\d/)?.[0] ?? 0, `line ${number} ${setting}`);
  }
}
