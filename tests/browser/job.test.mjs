// A job of more ranks than a page can hold.

import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { assertCountsAs } from './compare.mjs';
import { exported, report, stackshot, synthetic } from './recordings.mjs';
import { browser, scenario, text, valueOf } from './support.mjs';

const solve = [['main', 'sim.cpp', 4, 'solve();']];
const exchange = [['main', 'sim.cpp', 5, 'exchange();']];

/** Rank 777 spends all its time in solve, and the others a fifth of theirs. */
function job(count) {
  const runsOf = (rank) =>
    rank === 777
      ? [[30, solve]]
      : [
          [6, solve],
          [24, exchange],
        ];
  return synthetic(
    Array.from({ length: count }, (_, rank) => ({ rank, threads: [{ name: 'app', runs: runsOf(rank) }] })),
  );
}

await scenario('a page of thousands of ranks opens on the figures of all, and holds the odd one', async () => {
  const path = job(3000);
  const page = exported(path, 'job.html');
  assert.ok(statSync(page).size < statSync(path).size / 2);
  await browser.open(page);
  assert.match(await text('#facts'), /^3000 ranks/);
  const walls = report(path).sites.map(({ wall }) => wall);
  assert.deepEqual(
    await browser.texts('.job-row .measure b'),
    walls.sort((a, b) => b - a).map((wall) => `${Math.round(wall * 100)}%`),
  );
  assert.match(await text('.job-row'), /most 100% \(rank 777\).*1 rank stands out/);

  await browser.click('.job-row .ranks button[title*="most 100% (rank 777)"]');
  assert.equal(await valueOf('rank'), '777');
  assert.match(await text('#part'), /only 25[01] of the 3,000 ranks/);
  assert.doesNotMatch(await text('#status'), /no samples here/);
  await assertCountsAs(path, '--rank', '777');
  await browser.press('n');
  const [, id] = (await text('.sample-facts')).match(/sample (\d+)/);
  assert.match(stackshot('samples', path, '--id', id), /rank 777/);

  await browser.open(exported(path, 'some.html', '--rank', '770-779'));
  assert.equal(await text('#part'), '');
  await assertCountsAs(path, '--rank', '770-779');
});
