// Seeded recordings of five kinds of program, each with patterns to search it for.

import { synthetic } from './recordings.mjs';

/** Gives whole numbers below a limit. */
export function randomFrom(seed) {
  return (limit) => (seed = (seed * 48271) % 2147483647) % limit;
}

export function recordingsOfEachKind(below) {
  const oneOf = (items) => items[Math.min(below(items.length), below(items.length))];
  const own = (name, file, line, more) => [name, file, line, `${name}_${line}(x);`, more];
  const lineOf = (name, file, first, more) => own(name, file, first + oneOf([0, 1, 2, 3]), more);
  const runs = (instants, make) => Array.from({ length: instants / 3 }, (_, index) => [3, ...make(index)]);
  const start = () => [['_start'], ['__libc_start_main'], lineOf('main', 'main.cpp', 10)];
  const leaves = [
    [[]],
    [[['malloc']]],
    [[['Solver::run'], ['factor'], ['dgemm_'], ['kernel']]],
    [[['Solver::run'], ['update'], ['dgemm_']]],
    [[['std::vector<int>::push_back'], ['free']]],
    [[['write']], { syscall: 'write', object: '/data/out.log' }],
    [[['']]],
    [[['Solver::run'], own('cost', 'model.cpp', 8), ['exp']]],
  ];
  const work = (outer = start()) => {
    const [inner, facts] = oneOf(leaves);
    const levels = Array.from({ length: below(4) }, () => lineOf('refine', 'mesh.cpp', 20));
    return [[...outer, ...levels, ...inner], facts];
  };
  const waitAt = (frames, waitsFor) => [frames, { syscall: 'futex', waitsFor }];
  const searches = ['malloc|free', 'dgemm_', 'mesh', '^refine$', 'write'];

  const holders = Array.from({ length: 60 }, () => below(5));
  const pool = [0, 1, 2].map((index) => ({
    name: index === 0 ? 'app' : 'worker',
    runs: runs(180, (turn) =>
      holders[turn] === index || holders[turn] > 2
        ? work([own('serve', 'pool.cpp', holders[turn] === index ? 5 : 7)])
        : waitAt([own('serve', 'pool.cpp', 4), ['pthread_mutex_lock']], 100 + holders[turn]),
    ),
  }));
  const spare = { name: 'spare', runs: [[180, [['doze'], ['poll']], { syscall: 'poll' }]] };

  const model = (role) => lineOf('model', 'm.stan', 17, { language: 'stan', role });
  const gradient = () => [['main'], ['stan::math::gradient']];
  const stanSteps = [
    () => [...gradient(), model('reverse'), ['stan::math::multiply_vari::chain']],
    () => [...gradient(), model('plain'), ['stan::math::multiply'], ...oneOf([[], [['malloc']]])],
    () => [...gradient(), ['stan::math::grad'], ['stan::math::exp_vari::chain']],
    () => [...gradient(), ['stan::math::grad'], ['stan::math::log_vari::chain']],
  ];

  const evaluator = ['_PyEval_EvalFrameDefault', undefined, 0, '', { role: 'interpreter' }];
  const script = (first) => [evaluator, lineOf('fit', 'fit.py', first, { language: 'python' })];
  const handsOver = Array.from({ length: 60 }, () => below(3) > 0);
  const caller = runs(180, (turn) =>
    handsOver[turn] ? waitAt([...script(1), ['pthread_join']], 101) : work(script(30)),
  );

  return [
    { searches, path: synthetic([{ threads: [{ name: 'app', runs: runs(300, () => work()) }] }]) },
    { searches: [...searches, 'mutex'], path: synthetic([{ threads: [...pool, spare] }]) },
    {
      searches: [...searches, 'Bcast'],
      path: synthetic(
        [10, 20, 10, 5].map((rate, rank) => ({
          rank,
          rate,
          threads: [
            {
              name: 'app',
              runs: runs(rate * 18, () =>
                below(4) < rank ? [[own('main', 'main.cpp', 15), ['PMPI_Bcast']]] : work(),
              ),
            },
          ],
        })),
      ),
    },
    {
      searches: ['multiply', 'chain', 'malloc', 'm\\.stan'],
      path: synthetic([{ threads: [{ name: 'app', runs: runs(180, () => [oneOf(stanSteps)()]) }] }]),
    },
    {
      searches: [...searches, 'fit', 'PyEval'],
      path: synthetic([
        {
          threads: [
            { name: 'app', runs: caller },
            { name: 'worker', runs: runs(180, () => work([own('task', 'pool.cpp', 9)])) },
          ],
        },
      ]),
    },
  ];
}
