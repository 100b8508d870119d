// Recordings for the browser tests and the readers' checks, and the program that reads them.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const build = resolve(process.env.STACKSHOT_BUILD ?? 'build');
const folder = mkdtempSync(join(tmpdir(), 'stackshot-pages-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
let files = 0;

export function scratch(name) {
  return join(folder, `${++files}-${name}`);
}

export function stackshot(...words) {
  return execFileSync(join(build, 'stackshot'), words, { encoding: 'utf8', maxBuffer: 2 ** 30 });
}

export function report(path, ...options) {
  return JSON.parse(stackshot('report', '--json', path, ...options));
}

export function exported(path, name, ...options) {
  const output = scratch(name);
  stackshot('export', path, '-o', output, ...options);
  return output;
}

/** Samples one of tests/targets, once it has said that it is ready. */
export async function recordTarget(name) {
  const target = spawn(join(build, 'tests/targets', name), { stdio: ['pipe', 'pipe', 'inherit'] });
  try {
    await once(target.stdout, 'data');
    const path = scratch(`${name}.shot`);
    stackshot('record', '-q', '-p', String(target.pid), '-n', '40', '-r', '20', '-o', path);
    return path;
  } finally {
    target.kill();
  }
}

/**
 * Writes a recording with a window and a process for each entry of `processes`.
 * A thread is {name, runs}, and a run is [count, stack, {syscall, cut, object, waitsFor, values}]. A stack lists its frames from the
 * outside in, each as [function, file, line, source, {language, role}], or as [function] for one in a library.
 */
export function synthetic(processes) {
  const tables = {
    notes: [],
    windows: [],
    processes: [],
    threads: [],
    modules: [],
    files: [],
    functions: [],
    frames: [],
    stacks: [],
    syscalls: [],
    objects: [],
    arguments: [],
    samples: [],
  };
  const add = (table, entry, isSame = (other) => JSON.stringify(other) === JSON.stringify(entry)) => {
    const index = tables[table].findIndex(isSame);
    return index >= 0 ? index : tables[table].push(entry) - 1;
  };
  const addFrame = ([name, path, line = 0, source, { language = 'native', role = 'plain' } = {}], isCall) => {
    const module = add('modules', {
      path: path ? '/src/app' : '/usr/lib/libwork.so',
      build_id: '',
      is_program: !!path,
      has_lines: !!path,
    });
    const file = path
      ? add(
          'files',
          { path: `/src/${path}`, checksum: null, newer_than_program: false, lines: [] },
          (other) => other.path === `/src/${path}`,
        )
      : null;
    if (source && !tables.files[file].lines.some(([known]) => known === line))
      tables.files[file].lines.push([line, source]);
    const owner = add('functions', { name, symbol: '', module, address: '0x0', file, line: 0, language });
    return add('frames', [owner, `0x${(owner * 4096 + line).toString(16)}`, file, line, false, isCall, role]);
  };
  processes.forEach(({ command = 'app', rank = null, rate = 10, exit = null, threads }, window) => {
    const samples = [];
    const pid = 100 * (window + 1);
    tables.processes.push({ window, pid, parent_pid: 1, command, arguments: [], host: 'node', rank, exit });
    threads.forEach(({ name, runs }, index) => {
      const thread = tables.threads.push({ process: window, tid: pid + index, name }) - 1;
      runs
        .flatMap((run) => Array(run[0]).fill(run))
        .forEach(([, frames, { syscall, cut, object, waitsFor = null, values } = {}], instant) => {
          const ids = frames.map((frame, level) => addFrame(frame, level < frames.length - 1)).reverse();
          const stack = add('stacks', { end: cut ? 'cut' : 'complete', reason: cut ?? '', frames: ids });
          samples.push([
            instant,
            (instant + 0.5) / rate,
            1 / rate,
            thread,
            stack,
            syscall ? 'blocked' : 'running',
            syscall ? add('syscalls', syscall) : null,
            object ? add('objects', { name: object, bytes: null }) : null,
            waitsFor,
            false,
            values
              ? add(
                  'arguments',
                  values.map((value) => [...value, false]),
                )
              : null,
          ]);
        });
    });
    tables.samples.push(...samples.sort((a, b) => a[0] - b[0]));
    const instants = samples.at(-1)[0] + 1;
    tables.windows.push({
      started: 0,
      duration: instants / rate,
      rate,
      instants,
      missed: 0,
      late: 0,
      stops: 0,
      paused: 0,
      short_transfers: 0,
      slowed: false,
      whole_run: true,
    });
  });
  const path = scratch('made.shot');
  writeFileSync(path, JSON.stringify({ format: 'stackshot', version: 2, ...tables }));
  return path;
}

export function oneThread(...runs) {
  return synthetic([{ threads: [{ name: 'app', runs }] }]);
}

const toSolve = ['main', 'main.cpp', 10, 'solve(mesh);'];
const toLog = ['main', 'main.cpp', 11, 'note(step);'];
const recurse = ['refine', 'mesh.cpp', 20, 'refine(child);'];
const grow = ['refine', 'mesh.cpp', 21, 'cells.push_back(cell);'];
const flush = ['note', 'log.cpp', 5, 'out << std::endl;'];
const loop = ['work', 'pool.cpp', 3, 'next_job();'];

/** 100 instants of three threads. `helper` is idle in the second half only, and `spare` throughout. */
export function solver() {
  return synthetic([
    {
      threads: [
        {
          name: 'app',
          runs: [
            [40, [toSolve, recurse, recurse, grow, ['malloc']]],
            [20, [toSolve, grow]],
            [10, [toSolve, recurse]],
            [28, [toLog, flush, ['write']], { syscall: 'write' }],
            [2, [['lost']], { cut: 'no table in libwork.so' }],
          ],
        },
        {
          name: 'helper',
          runs: [
            [50, [loop, ['pack', 'pool.cpp', 9, 'compress(block);']]],
            [50, [loop, ['wait']], { syscall: 'futex' }],
          ],
        },
        { name: 'spare', runs: [[100, [loop, ['wait']], { syscall: 'futex' }]] },
      ],
    },
  ]);
}

/** Most of the time is deep inside a library, under the frames that start every program. */
export function library() {
  const start = [['_start'], ['__libc_start_main'], ['__libc_start_call_main']];
  const solve = [...start, ['main', 'main.cpp', 4, 'solver.run();'], ['Solver::run']];
  return oneThread(
    [30, [...solve, ['factor'], ['dgemm_'], ['kernel']]],
    [10, [...solve, ['factor'], ['dgemm_']]],
    [20, [...solve, ['update'], ['dgemm_'], ['pack']]],
    [15, [...solve, ['cost', 'model.cpp', 8, 'return exp(x);'], ['exp']]],
    [25, [...start, ['main', 'main.cpp', 5, 'save();'], ['write']], { syscall: 'write' }],
  );
}

/** Four workers hold one lock in turn for 80 instants, and then all work for 20. */
export function lockedPool() {
  const holding = [20, [['work', 'pool.cpp', 5, 'rebuild(cache);']]];
  const waiting = (holder) => [
    20,
    [['work', 'pool.cpp', 4, 'lock(mutex);'], ['pthread_mutex_lock']],
    { syscall: 'futex', waitsFor: 100 + holder },
  ];
  const turns = [0, 1, 2, 3];
  const threads = turns.map((index) => ({
    name: 'worker',
    runs: [
      ...turns.map((turn) => (turn === index ? holding : waiting(turn))),
      [20, [['work', 'pool.cpp', 7, 'compute();']]],
    ],
  }));
  return synthetic([{ threads }]);
}

/** Rank 0 computes while the others wait, and each was sampled at a rate of its own. */
export function ranks() {
  const compute = [['main', 'sim.cpp', 4, 'assemble();']];
  const wait = [['main', 'sim.cpp', 5, 'MPI_Bcast(x);'], ['PMPI_Bcast']];
  return synthetic(
    [
      [10, 45, 5],
      [20, 10, 90],
      [10, 10, 40],
      [5, 1, 24],
    ].map(([rate, computing, waiting], rank) => ({
      rank,
      rate,
      threads: [
        {
          name: 'sim',
          runs: [
            [computing, compute],
            [waiting, wait],
          ],
        },
      ],
    })),
  );
}

export const MARKUP = '</script><img src=x onerror=alert(1)>"\'&amp;\\N]]><!--<script>@DATA@';

export function hostile() {
  const stack = [
    ['main', 'main.cpp', 1, 'go();'],
    [`f_${MARKUP}`, `${MARKUP}.cpp`, 2, MARKUP],
  ];
  return synthetic([
    {
      command: MARKUP,
      threads: [
        {
          name: MARKUP,
          runs: [
            [20, stack, { syscall: MARKUP }],
            [10, stack, { cut: MARKUP }],
          ],
        },
        { name: 'other', runs: [[30, stack]] },
      ],
    },
  ]);
}
