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
 * @property {boolean} isNamed
 *
 * @typedef {object} Tag A path's part in a row that is no site of the code.
 * @property {'blocks' | 'operators' | 'kinds'} section
 * @property {number} site
 * @property {number} call A text.
 * @property {number?} payer For a cost that may be spread thinly.
 *
 * @typedef {object} Path
 * @property {number[]} steps Its frames from the outside in. A negative one is a mark.
 * @property {number[]} unseen Frames that only a search sees.
 * @property {[first: number, count: number, noun: string][]} runs The levels that a reader can skip, innermost first.
 * @property {number[]} joins From each of these levels outwards, the frames are of the thread that asked for the work.
 * @property {number[]} places For the rule of the rows: innermost first, each once.
 * @property {number} hidden So many of the first are of no use to a reader, unless they are the user's.
 * @property {([call: number, inner: number] | null)[]} calls Texts of what each place calls. Null where unknown.
 * @property {Tag[]} tags
 * @property {number[]} reverse The Stan lines whose reverse pass it is in.
 * @property {number[]} candidates Those whose reverse pass it may be in.
 * @property {number?} tellingSite The one that says best what a thread on this path is at.
 * @property {{site: number?, label: string, isJoin: boolean}} wait The row of a thread that waits on it.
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
 * @property {boolean} wouldWork It waits, and is not of a pool that is never used.
 * @property {boolean} awaitsResult The work that it waits for is joined under its stack.
 * @property {boolean} wantsLock
 * @property {boolean} inPageFault
 * @property {number} thread
 * @property {number} path
 * @property {string} state
 * @property {string} syscall
 * @property {string} object What that acts on.
 * @property {string} doing Its state in words, with what it acts on or waits for.
 * @property {number?} holder The id of the sample of the thread that it waits for.
 * @property {number?} values Its entry in `arguments`.
 * @property {number} order Its place when the most typical come first.
 * @property {boolean} matched It passes --focus.
 *
 * @typedef {{text: string, site: number?, repeatedAt: number?, set: number}} Finding
 *
 * @typedef {object} WholeRow
 * @property {number[]} typical The ids of its first samples.
 * @property {{text: string, set: number}[]} [facts] What most of its samples have in common.
 * @property {boolean} [hasSpeedup]
 * @property {string} [memory]
 *
 * @typedef {object} WholeRun What `report` says with no filter of the page's.
 * @property {Finding[]} findings
 * @property {{text: string, isCommand: boolean, isDetail: boolean, set: number?}[]} warnings One with a set starts
 *   with the number of its stacks.
 * @property {Record<string, string>} titles By section.
 * @property {Record<number, WholeRow | undefined>} rows By site.
 *
 * @typedef {object} Thread
 * @property {string} name
 * @property {number} tid
 * @property {string} label
 * @property {boolean} isMain
 * @property {number?} rank
 * @property {number} window
 * @property {boolean} isIdle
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
 * @property {string[]} findings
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
 * @property {boolean} byWall
 * @property {{fewInstants: number, leastRow: number, nearlyAll: number, notablePart: number, graphNodes: number}} rule
 * @property {string[]} texts
 * @property {[site: number, kind: number][]} places
 * @property {[plain: number, name: number, module: number, file: number | null][]} searched By frame.
 * @property {[time: number, bytes: number][]} memory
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
 * @property {WholeRun} whole
 */

/** Sites and samples hold their texts as indexes, since one long name can be that of many. */
const packed = JSON.parse(document.getElementById('data')?.textContent ?? '');

/** @type {PageData} */
const data = {
  ...packed,
  sites: packed.sites.map(
    (/** @type {any[]} */ [by, name, fullName, place, module, file, line, mine, isNamed]) => ({
      by: packed.texts[by],
      name: packed.texts[name],
      fullName: packed.texts[fullName],
      place: packed.texts[place],
      module: packed.texts[module],
      file,
      line,
      mine,
      isNamed,
    }),
  ),
};

/** @type {Sample[]} In the order that sets count in. */
const samplesByPath = packed.samples.map((/** @type {any[]} */ row) => {
  const [id, instant, time, weight, wall, caused, working, flags, thread, path, state, ...more] = row;
  const [syscall, object, doing, holder, values, order] = more;
  const [matched, waits, wouldWork, awaitsResult, wantsLock, inPageFault] = [1, 2, 4, 8, 16, 32].map(
    (flag) => (flags & flag) !== 0,
  );
  return {
    ...{ id, instant, time, weight, wall, caused, working, thread, path, holder, values, order },
    ...{ matched, waits, wouldWork, awaitsResult, wantsLock, inPageFault },
    state: data.states[state],
    syscall: data.texts[syscall],
    object: data.texts[object],
    doing: data.texts[doing],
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
