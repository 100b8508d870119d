// What src/views/html/ puts in the page. Tables refer to each other by index.

/**
 * @typedef {object} Site
 * @property {string} by The ranking that it belongs to. Empty for what only a screen names, such as a kind of cost.
 * @property {string} name
 * @property {string} fullName
 * @property {string} place
 * @property {string} module
 * @property {number?} file
 * @property {number} line
 * @property {boolean} mine
 *
 * @typedef {object} Path
 * @property {number[]} steps Its frames from the outside in. A negative one is a mark.
 * @property {number[]?} folded The same with recursion folded, where there is any.
 * @property {[first: number, count: number, noun: string][]} runs The levels that a reader can skip, innermost first.
 * @property {number?} joinedAt The levels from here outwards are those of the thread that started an OpenMP region.
 * @property {number?} waitsAt The site that says what a thread on this path waits for.
 * @property {string} end
 * @property {string} reason
 *
 * @typedef {object} Sample
 * @property {number} id
 * @property {number} instant
 * @property {number} time
 * @property {number} weight Seconds of its thread's time.
 * @property {number} wall Seconds of the wall clock.
 * @property {number} caused Seconds that other threads waited for it.
 * @property {number} working Seconds of work that it stands for.
 * @property {boolean} waits It waits for another thread of the job.
 * @property {number} thread
 * @property {number} path
 * @property {string} state
 * @property {string} syscall
 * @property {string} doing Its state in words, with what it acts on or waits for.
 * @property {number?} holder The id of the sample of the thread that it waits for.
 * @property {number?} values Its entry in `arguments`.
 * @property {number} order Its place when the most typical come first.
 * @property {number?} wait Samples with one number are the same wait, when a thread is judged idle.
 * @property {boolean} counted False where an option of the export left it out. It still bears on idleness.
 * @property {boolean} matched It passes --focus.
 *
 * @typedef {{name: string, set: number, isInner: boolean}} Part Some of a row's samples. An inner one lies within
 *   the part before it.
 * @typedef {{kind: 'calls' | 'shares' | 'facts', lead: string, parts: Part[]}} Note A line under a row.
 *
 * @typedef {object} ScreenRow
 * @property {number} site
 * @property {number} set
 * @property {number[]} typical The ids of its first samples.
 * @property {(number | null)[]} from Its callers, outermost first. Null is a gap.
 * @property {number[]} candidates The lines that an operator of Stan's reverse pass may be of.
 * @property {Note[]} notes
 * @property {boolean} hasSpeedup
 *
 * @typedef {object} FirstScreen What `report` shows under one setting of the filters.
 * @property {string} filters That setting, as filterKey spells it.
 * @property {number} counted A set.
 * @property {boolean} byWall
 * @property {boolean} isParallel
 * @property {boolean} allIdle
 * @property {{text: string, isCommand: boolean, set: number?}[]} warnings One with a set starts with the number of its stacks.
 * @property {number[]} trunk
 * @property {{title: string, set: number?, rows: ScreenRow[], spare?: number[]}[]} sections A title with a set
 *   holds its share. The spare lines are too rare here for a row.
 * @property {string} waitsTitle
 * @property {{site: number?, label: string, holder: number?, set: number}[]} waits
 * @property {{sample: number, threads: number[]}[]} idle
 *
 * @typedef {object} Thread
 * @property {string} name
 * @property {number} tid
 * @property {string} label
 * @property {boolean} isMain
 * @property {number?} rank
 * @property {number} window
 * @property {number} idlePercent
 *
 * @typedef {{rank: number, value: number}} RankShare
 * @typedef {{first: number, last: number, mean: number, least: RankShare, most: RankShare}} Bin Neighbouring ranks.
 *
 * @typedef {object} JobRow
 * @property {string} name
 * @property {string} place For a library's function, its module.
 * @property {string} source
 * @property {boolean} mine
 * @property {Share} [share]
 * @property {number} [threads] For a row of waits.
 * @property {string[]} notes
 * @property {Bin[]} bins
 *
 * @typedef {object} Job The first screen of all ranks.
 * @property {boolean} isThinned The rest of the page holds only some of them.
 * @property {number} samples
 * @property {number} ranks
 * @property {boolean} byWall
 * @property {string[]} warnings
 * @property {{title: string, rows: JobRow[]}[]} sections
 *
 * @typedef {object} PageData
 * @property {Job?} job Only where there are many ranks.
 * @property {number[]} sampleIds Where the page holds a part: by id less one, the sample's id in the whole.
 * @property {string[]} facts
 * @property {string} options Those of the export that chose what counts.
 * @property {string} by
 * @property {string[]} rankings
 * @property {boolean} relative
 * @property {boolean} idle
 * @property {boolean} unfolded
 * @property {number?} rows How many a list shows at first, where --top says.
 * @property {number} fewInstants
 * @property {number} duration
 * @property {Site[]} sites
 * @property {Record<string, number[]>} siteOfFrame By ranking.
 * @property {Record<string, number[]>} siteOfThread Likewise.
 * @property {string[]} frameNotes Such as "inlined".
 * @property {string[]} marks For the steps -1, -2 and so on.
 * @property {Path[]} paths
 * @property {{path: string, newer: boolean, lines: Record<number, string>}[]} files
 * @property {Thread[]} threads
 * @property {string[]} states
 * @property {Record<number, string>[]} arguments Each by level.
 * @property {number[][]} sets Of samples, as numbers to skip and to take in turn.
 * @property {FirstScreen[]} screens The first has no filter.
 * @property {{svg: string, problem: string}} graph
 */

/** Sites and samples hold their texts as indexes, since one long name can be that of many. */
const packed = JSON.parse(document.getElementById('data')?.textContent ?? '');

/** @type {PageData} */
const data = {
  ...packed,
  sites: packed.sites.map((/** @type {any[]} */ [by, name, fullName, place, module, file, line, mine]) => ({
    by: packed.texts[by],
    name: packed.texts[name],
    fullName: packed.texts[fullName],
    place: packed.texts[place],
    module: packed.texts[module],
    file,
    line,
    mine,
  })),
};

/** @type {Sample[]} In the order that sets count in. */
const samplesByPath = packed.samples.map((/** @type {any[]} */ row) => {
  const [
    id,
    instant,
    time,
    weight,
    wall,
    caused,
    working,
    waits,
    thread,
    path,
    state,
    syscall,
    doing,
    holder,
    values,
    order,
    wait,
    standing,
  ] = row;
  return {
    ...{ id, instant, time, weight, wall, caused, working, thread, path, holder, values, order, wait },
    state: data.states[state],
    syscall: packed.texts[syscall],
    doing: packed.texts[doing],
    waits: waits > 0,
    counted: standing > 0,
    matched: standing > 1,
  };
});

const allSamples = samplesByPath.toSorted((a, b) => a.id - b.id);
const sampleWithId = new Map(allSamples.map((sample) => [sample.id, sample]));

/** @param {number} set */
function samplesOfSet(set) {
  const samples = [];
  const lengths = data.sets[set];
  for (let at = 0, index = 0; index < lengths.length; index += 2) {
    at += lengths[index];
    for (const end = at + lengths[index + 1]; at < end; at++) samples.push(samplesByPath[at]);
  }
  return samples;
}

/**
 * Innermost first.
 * @param {number} path
 */
function framesOn(path) {
  return data.paths[path].steps.filter((step) => step >= 0).reverse();
}

/** @type {Record<string, number[][]>} By ranking and path. */
const knownSites = {};

/**
 * Innermost first.
 * @param {number} path
 * @param {string} by
 */
function sitesOn(path, by) {
  return ((knownSites[by] ??= [])[path] ??= framesOn(path).map((frame) => data.siteOfFrame[by][frame]));
}

/** @param {Site} site */
function sourceOf(site) {
  return site.file === null ? '' : (data.files[site.file].lines[site.line] ?? '').trim().slice(0, 400);
}
