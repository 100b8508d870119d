// What src/views/export/page_data.cpp puts in the page. Tables refer to each other by index.

/**
 * @typedef {object} Site
 * @property {string} name
 * @property {string} fullName
 * @property {string} place
 * @property {string} module
 * @property {number?} file
 * @property {number} line
 * @property {boolean} mine
 * @property {number[]} [paths] For a folded row that is more than one site, such as a whole function: its paths.
 *
 * @typedef {object} Path
 * @property {number[]} sites Innermost first.
 * @property {number[]} inlined The levels that were inlined into the next.
 * @property {number?} joinedAt The levels from here outwards are those of the thread that started an OpenMP region.
 * @property {string} end
 * @property {string} reason
 *
 * @typedef {object} Sample
 * @property {number} id
 * @property {number} instant
 * @property {number} time
 * @property {number} weight
 * @property {number} thread
 * @property {number} path
 * @property {string} state
 * @property {string} syscall
 * @property {number?} wait Samples with one number are the same wait, when a thread is judged idle.
 * @property {boolean} counted False where an option of the export left it out. It still bears on idleness.
 * @property {boolean} matched It passes --focus.
 *
 * @typedef {object} LibraryCall
 * @property {string} name
 * @property {number[]} paths
 * @property {boolean} isInner It lies within the call before it.
 *
 * @typedef {object} FoldedScreen
 * @property {number[]} trunk
 * @property {boolean} trunkIsOnAll
 * @property {{title: string, rows: {site: number, from: number[], spent: LibraryCall[]}[]}[]} sections
 *
 * @typedef {object} PageData
 * @property {string[]} facts
 * @property {string[]} warnings
 * @property {string} options Those of the export that chose what counts.
 * @property {string} by
 * @property {boolean} relative
 * @property {boolean} idle
 * @property {boolean} unfolded
 * @property {boolean} serial
 * @property {number?} rows How many a list shows at first, where --top says.
 * @property {number} fewInstants
 * @property {number} duration
 * @property {Site[]} sites
 * @property {Path[]} paths
 * @property {{path: string, newer: boolean, lines: Record<number, string>}[]} files
 * @property {{name: string, tid: number, label: string, rank: number?, window: number, idlePercent: number}[]} threads
 * @property {string[]} states
 * @property {string[]} syscalls
 * @property {number[][]} samples
 * @property {FoldedScreen?} screen
 * @property {{svg: string, problem: string}} graph
 */

/** @type {PageData} */
const data = JSON.parse(document.getElementById('data')?.textContent ?? '');

/** @type {Sample[]} */
const allSamples = data.samples.map(
  ([id, instant, time, weight, thread, path, state, syscall, wait, standing]) => ({
    id,
    instant,
    time,
    weight,
    thread,
    path,
    wait,
    state: data.states[state],
    syscall: data.syscalls[syscall] ?? '',
    counted: standing > 0,
    matched: standing > 1,
  }),
);

/** @param {Site} site */
function sourceOf(site) {
  return site.file === null ? '' : (data.files[site.file].lines[site.line] ?? '').trim();
}

/**
 * @param {Site} site
 * @param {string} text
 */
function holdsText(site, text) {
  const parts = [site.name, site.place, site.module, sourceOf(site)];
  return text !== '' && parts.some((part) => part.toLowerCase().includes(text.toLowerCase()));
}
