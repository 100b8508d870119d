// Other tools must find our numbers in our files. RECORDINGS may name more to check, with colons between.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { Browser } from '../browser/browser.mjs';
import {
  exported,
  hostile,
  lockedPool,
  oneThread,
  ranks,
  recordTarget,
  report,
  scratch,
  solver,
} from '../browser/recordings.mjs';

const tools = process.env.READERS;
const require = createRequire(join(tools, 'index.js'));
const speedscope = join(tools, 'node_modules/speedscope/dist/release');
const Ajv = require('ajv');
const fitsSchema = new Ajv({ strict: false }).compile(require(join(speedscope, 'file-format-schema.json')));

function pprof(...words) {
  const { status, stdout, stderr } = spawnSync(join(tools, 'pprof'), words, {
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  });
  assert.equal(status, 0, stderr);
  assert.equal(stderr, '');
  return stdout;
}

/** The shares at each FILE:LINE, of which there is one for each function that has the line. */
function sharesByPlace(pairs) {
  const places = new Map();
  for (const [place, share] of pairs)
    places.set(
      place,
      [...(places.get(place) ?? []), share].sort((a, b) => a - b),
    );
  return places;
}

function assertSameShares(theirs, path, tolerance) {
  const ours = sharesByPlace(
    report(path)
      .sites.filter((site) => site.line)
      .map((site) => [`${site.file}:${site.line}`, site.share]),
  );
  assert.ok(ours.size > 0);
  for (const [place, shares] of ours) {
    assert.equal(theirs.get(place)?.length, shares.length, place);
    shares.forEach((share, index) =>
      assert.ok(Math.abs(theirs.get(place)[index] - share) <= tolerance, place),
    );
  }
  return [...ours.values()].flat().length;
}

const recordings = [
  solver(),
  ranks(),
  hostile(),
  await recordTarget('crowd'),
  ...(process.env.RECORDINGS?.split(':') ?? []),
];

for (const path of recordings) {
  await test(`pprof -top -cum -lines gives the shares of ${basename(path)}`, (context) => {
    const table = pprof(
      '-top',
      '-cum',
      '-lines',
      '-nodefraction=0',
      '-nodecount=1000000',
      '-unit=ns',
      exported(path, 'a.pb.gz'),
    );
    const total = Number(table.match(/of (\d+)ns total/)[1]);
    const rows = [
      ...table.matchAll(/^ *\d+(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(.*:\d+)(?: \((?:partial-)?inline\))?$/gm),
    ];
    // A row ends in a name and a place, and both can hold spaces.
    const places = report(path).sites.map((site) => `${site.file}:${site.line}`);
    const placeOf = (row) => places.find((place) => row.endsWith(` ${place}`));
    const sites = assertSameShares(
      sharesByPlace(rows.map(([, time, row]) => [placeOf(row), time / total])),
      path,
      1e-4,
    );
    context.diagnostic(`${sites} sites agree`);
  });

  await test(`speedscope's schema and the shares hold for ${basename(path)}`, () => {
    const file = JSON.parse(readFileSync(exported(path, 'a.json'), 'utf8'));
    assert.ok(fitsSchema(file), JSON.stringify(fitsSchema.errors));
    const [{ samples, weights, endValue }] = file.profiles;
    const shares = file.shared.frames.map((frame, index) => [
      `${frame.file}:${frame.line}`,
      samples.reduce((sum, stack, at) => sum + (stack.includes(index) ? weights[at] : 0), 0) / endValue,
    ]);
    assertSameShares(sharesByPlace(shares), path, 1e-4);
  });
}

await test('pprof finds the labels, the mappings and the inlined frames', () => {
  const profile = exported(recordings[3], 'a.pb.gz');
  assert.match(pprof('-tags', profile), /state:.*blocked.*syscall:.*futex.*thread:.*worker/s);
  assert.match(pprof('-raw', profile), /Mappings\n1: .*\/crowd [0-9a-f]{40} \[FN\]\[FL\]\[LN\]\[IN\]/);
  assert.match(pprof('-traces', profile), /std::mutex::lock \(inline\)/);
  assert.match(
    pprof('-top', '-tagfocus=rank=^0$', exported(recordings[1], 'a.pb.gz')),
    /accounting for 5000ms, 25\.00% of 20000ms total/,
  );
});

await test('pprof has the wall clock of a parallel run, and the marks of a very deep stack', () => {
  const pool = exported(lockedPool(), 'a.pb.gz');
  assert.match(pprof('-top', '-lines', '-sample_index=elapsed', pool), /80\.00%.*pool\.cpp:5/);
  assert.match(pprof('-tags', pool), /waits_for:/);
  const deep = oneThread([1, Array(2000).fill(['f', 'a.c', 2])]);
  assert.match(pprof('-traces', exported(deep, 'a.pb.gz')), /f\n +\[repeated frames\]\n +f\n/);
});

await test('speedscope itself opens its own format, the folded stacks, pprof and callgrind', async () => {
  const browser = await Browser.start();
  try {
    for (const name of ['a.speedscope.json', 'a.folded', 'a.pb.gz', 'a.callgrind']) {
      const loader = scratch('load.js');
      writeFileSync(
        loader,
        `speedscope.loadFileFromBase64('${name}', '${readFileSync(exported(recordings[0], name), 'base64')}')`,
      );
      await browser.open(join(speedscope, 'index.html'), {
        fragment: `#localProfilePath=${loader}&view=sandwich`,
      });
      await browser.until(() => /refine/.test(document.body.innerText));
      assert.match(
        await browser.evaluate(() => document.body.innerText),
        /\(25%\)\s+\S+ \(25%\)\s+pack/,
        name,
      );
    }
  } finally {
    await browser.close();
  }
});
