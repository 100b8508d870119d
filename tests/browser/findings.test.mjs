// What the terminal says of parallel runs, scripts, Stan, values and crashes.

import assert from 'node:assert/strict';
import { assertShowsAs } from './compare.mjs';
import { MARKUP, exported, stackshot, synthetic, oneThread, lockedPool } from './recordings.mjs';
import { browser, scenario, text } from './support.mjs';

await scenario('the holder of a lock comes first, and a waiter shows both stacks', async () => {
  await browser.open(exported(lockedPool(), 'pool.html'));
  const [first] = await browser.texts('.row');
  assert.match(first, /rebuild\(cache\);.*keeps 3\.0 threads waiting/);
  assert.match(await text('.figures'), /wall share/);
  assert.match(await text('#status'), /on average 1\.6 worked and 2\.4 waited/);
  assert.match(await text('.waits .wait'), /^2\.4.*pool\.cpp:4/);
  await browser.click('.waits .wait');
  assert.equal(await text('#position'), '1 of 240');
  assert.match(await text('.holder .stack'), /rebuild\(cache\);/);
});

await scenario('a script line is a site, and its interpreter is shown only when asked for', async () => {
  const stack = [
    ['_PyEval_EvalFrameDefault', undefined, 0, '', { role: 'interpreter' }],
    ['cost', 'model.py', 12, 'total += sin(x)', { language: 'python' }],
    ['sin'],
  ];
  const path = oneThread([30, stack]);
  await browser.open(exported(path, 'script.html'));
  assert.match(await text('.row'), /cost model\.py:12total \+= sin\(x\)spent in sin 100%/);
  await browser.press('n');
  assert.deepEqual(await browser.texts('.stack .title'), ['sin libwork.so', 'cost model.py:12python']);
  await browser.open(exported(path, 'script.html', '--interpreter-frames'), { fragment: '#view=flame' });
  assert.deepEqual(await browser.texts('.frame'), [
    'All samples',
    '_PyEval_EvalFrameDefault (libwork.so+0x0)',
    'sin (libwork.so)',
  ]);
});

await scenario('a Stan line shows its two passes under any filter', async () => {
  const line = (role) => ['model', 'm.stan', 17, 'y ~ normal(X * b, 1);', { language: 'stan', role }];
  const path = oneThread(
    [30, [['stan::math::gradient'], line('plain'), ['stan::math::multiply']]],
    [50, [['stan::math::gradient'], line('reverse'), ['stan::math::multiply_vari::chain']]],
    [20, [['stan::math::gradient'], ['stan::math::grad'], ['stan::math::exp_vari::chain']]],
  );
  const model = exported(path, 'stan.html');
  await browser.open(model);
  await assertShowsAs(path);
  assert.match(await text('.row.mine'), /^80%.*forward 30%, reverse 50%/);
  await browser.click('.parts .number', '50%');
  assert.match(await text('.stack .here'), /reverse pass/);
  await browser.press('2');
  assert.match(await text('.frame'), /\[reverse pass\]/);
  await browser.open(model, { fragment: '#from=2' });
  await assertShowsAs(path, '--from', '2');
});

await scenario('values, the object of a system call and a crash are shown', async () => {
  const stack = [['main', 'a.c', 3, 'load(path);'], ['load', 'a.c', 9, 'read(fd, b, n);'], ['read']];
  const given = (n) => ({
    syscall: 'read',
    object: '/data/mesh.h5',
    values: [
      [1, 'n', n],
      [1, 'path', `"${MARKUP}"`],
    ],
  });
  const runs = [
    [58, stack, given('400')],
    [3, stack, given('7')],
  ];
  const path = synthetic([
    { exit: { status: null, signal: 11, core: '', fatal_tid: 100 }, threads: [{ name: 'app', runs }] },
  ]);
  await browser.open(exported(path, 'values.html'));
  await assertShowsAs(path);
  assert.match(await text('#warnings'), /ended by SIGSEGV/);
  assert.match(await text('.row'), /read \/data\/mesh\.h5 100%/);
  const [, finding] = stackshot('report', path, '--full-names').match(/(called with .*)/);
  assert.ok((await browser.texts('.row .fact')).includes(finding), finding);
  await browser.press('n');
  assert.equal(await text('.stack .values'), `n=400, path="${MARKUP}"`);
  assert.match(await text('.sample-facts'), /blocked in read.*\/data\/mesh\.h5/);
});
