// Holds what the page shows against what the commands print.

import assert from 'node:assert/strict';
import { report, stackshot } from './recordings.mjs';
import { browser, showAllRows, text } from './support.mjs';

const squeezed = (words) => words.replace(/\s+/g, ' ').trim();

/** An exact half in the last digit goes either way, by the order in which it was summed. */
const assertClose = (ours, theirs, words) => assert.ok(Math.abs(ours - theirs) < 0.11, `${ours} in ${words}`);

/** The first screen as its header, and its lines of titles and rows. */
function firstScreen(path, options) {
  const lines = stackshot('report', path, '--top', '1000', ...options).split('\n');
  const blank = lines.indexOf('');
  const header = lines
    .slice(0, blank)
    .join('\n')
    .split(/\n(?! )/)
    .map(squeezed);
  const sections = [];
  for (const line of lines.slice(blank + 1)) {
    const row = line.match(/^ +(<?\d+%) +(\d+)-(\d+) +(.*)/);
    if (/^\S/.test(line)) sections.push({ title: line, rows: [] });
    else if (row) sections.at(-1).rows.push({ numbers: `${row[1]} ${row[2]}–${row[3]}%`, words: row[4] });
    else if (sections.at(-1)?.rows.length > 0) sections.at(-1).rows.at(-1).words += ` ${squeezed(line)}`;
  }
  return {
    warnings: header.slice(1).filter((line) => !/^(On (nearly )?every stack|On average|Focus)/.test(line)),
    sections: sections.filter(({ rows }) => rows.length > 0),
  };
}

/** The default table has the report's sections, rows, numbers and library calls, and the page its warnings. */
export async function assertShowsAs(path, ...options) {
  const expected = firstScreen(path, options);
  await showAllRows();
  const shown = await browser.evaluate(() =>
    [...document.querySelectorAll('section:has(.row)')].map((section) => ({
      title: section.querySelector('h2 span').textContent,
      rows: [...section.querySelectorAll('.row')].map((row) => ({
        numbers: ['.share', '.range'].map((part) => row.querySelector(part).textContent).join(' '),
        name: row.matches('.mine')
          ? row.querySelector('.place').textContent.trim()
          : row.querySelector('.name').textContent,
        spent: row.textContent.match(/spent in (.+? \d+)%/)?.[1],
        waiters: row.textContent.match(/keeps (\S+) threads/)?.[1],
        speedup: row.querySelector('.speedup')?.textContent.match(/[\d.]+/)[0],
      })),
    })),
  );
  const outline = (sections) => sections.map(({ title, rows }) => [title, ...rows.map((row) => row.numbers)]);
  assert.ok(expected.sections.length > 0);
  assert.deepEqual(outline(shown), outline(expected.sections), options.join(' '));
  const theirs = expected.sections.flatMap(({ rows }) => rows);
  for (const [index, { name, spent, speedup, waiters }] of shown.flatMap(({ rows }) => rows).entries()) {
    const { numbers, words } = theirs[index];
    assert.ok(words.includes(name), `${name} in ${words}`);
    assertClose(speedup ?? 0, words.match(/^>?([\d.]+)x /)?.[1] ?? 0, words);
    // A row of just 5% may fall on either side of the limit for this note.
    if (!numbers.startsWith('5%'))
      assertClose(waiters ?? 0.45, words.match(/keeps (\S+) threads/)?.[1] ?? 0.45, words);
    if (words.includes('spent in: ')) assert.ok(words.includes(`spent in: ${spent}`), `${spent} in ${words}`);
  }
  assert.deepEqual(
    (await browser.texts('#warnings p')).map(squeezed).sort(),
    expected.warnings.sort(),
    options.join(' '),
  );
}

/** Compares the page's own figures for every site with the report's, and then those that it shows. */
export async function assertCountsAs(path, ...options) {
  const lines = stackshot('report', path, '--all', ...options);
  const rows = [...lines.matchAll(/^ +(<?\d+%) +(\d+)-(\d+) +(\d+) /gm)];
  if ((await text('#unfold')).startsWith('List')) await browser.click('#unfold');
  await showAllRows();
  const shown = await browser.evaluate(() =>
    [...document.querySelectorAll('.row')].map((row) => {
      const range = row.querySelector('.range');
      return `${row.querySelector('.share').textContent} ${range.textContent} ${range.title.replace(/\D/g, '')}`;
    }),
  );
  assert.deepEqual(
    shown.sort(),
    rows
      .filter((row) => row[4] !== '0')
      .map((row) => `${row[1]} ${row[2]}–${row[3]}% ${row[4]}`)
      .sort(),
    options.join(' '),
  );

  const { byWall, exact } = await browser.evaluate(() => ({
    byWall: currentCount().screen.byWall,
    exact: currentCount()
      .ranking(rankedBy())
      .map(({ share }) => share.value),
  }));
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
