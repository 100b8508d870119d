// Which samples pass the filters, and what they add up to.

/**
 * @typedef {{path: number, samples: Sample[], weight: number}} Trace The samples with one path.
 * @typedef {{hits: number, seconds: number, value: number, low: number, high: number}} Share
 * @typedef {{site: number, traces: Trace[], share: Share}} Row
 */

/** Fewer threads than this, on average, neither make a program parallel nor get a row for their wait. */
const FEWEST_THREADS = 0.05;

/**
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Iterable<Key>} keysOf An item joins each of its keys' groups once.
 * @returns {Map<Key, Item[]>}
 */
function groupBy(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of keysOf(item)) {
      if (!groups.has(key)) groups.set(key, []);
      if (groups.get(key).at(-1) !== item) groups.get(key).push(item);
    }
  }
  return groups;
}

/** @param {{weight: number}[]} items */
function weightOf(items) {
  return items.reduce((total, item) => total + item.weight, 0);
}

/** @param {Trace[]} traces */
function samplesIn(traces) {
  return traces.flatMap((trace) => trace.samples);
}

/** @type {(a: {share: Share}, b: {share: Share}) => number} */
const byShare = (a, b) => Math.round(b.share.value * 1e9) - Math.round(a.share.value * 1e9);

/** @param {Sample} sample */
function rankOf(sample) {
  const { rank } = data.threads[sample.thread];
  return rank === null ? [] : [rank];
}

/** Some samples, weighed by the wall clock or by their own threads' time. */
class Tally {
  /** @type {Map<string, {rows: Row[], bySite: Map<number, Row>}>} */
  #rankings = new Map();

  /**
   * @param {Sample[]} counted
   * @param {(sample: Sample) => boolean} isMatched
   * @param {boolean} byWall
   */
  constructor(counted, isMatched, byWall) {
    this.counted = counted;
    this.byWall = byWall;
    this.matched = new Set(counted.filter(isMatched));
    this.traces = this.tracesOf([...this.matched]);
    this.matchedSeconds = weightOf(this.traces);
    this.whole = data.relative ? [...this.matched] : counted;
    this.weight = this.secondsOf(this.whole);
    this.evidence = this.evidenceIn(this.whole);
  }

  /** @param {Sample[]} samples */
  secondsOf(samples) {
    return this.byWall ? samples.reduce((total, { wall }) => total + wall, 0) : weightOf(samples);
  }

  /**
   * A site seen once is no evidence, unless there is hardly any other.
   * @param {Share} share
   */
  isSeenEnough({ hits, seconds }) {
    const { fewInstants, leastRow } = data.rule;
    return this.matched.size < fewInstants || (hits >= 2 && seconds / this.matchedSeconds + 1e-9 >= leastRow);
  }

  /**
   * @param {Sample[]} samples
   * @returns {Trace[]}
   */
  tracesOf(samples) {
    return [...groupBy(samples, (sample) => [sample.path])].map(([path, group]) => ({
      path,
      samples: group,
      weight: this.secondsOf(group),
    }));
  }

  /** @param {number} set */
  tracesOfSet(set) {
    return this.tracesOf(samplesOfSet(set).filter((sample) => this.matched.has(sample)));
  }

  /**
   * The n of the intervals: instants, or by Kish's formula fewer where their weights differ.
   * @param {Sample[]} samples
   */
  evidenceIn(samples) {
    let instants = 0;
    let squares = 0;
    for (const window of groupBy(samples, (sample) => [data.threads[sample.thread].window]).values()) {
      const each = [...groupBy(window, (sample) => [sample.instant]).values()].map((own) => ({
        weight: this.byWall ? this.secondsOf(own) : own[own.length - 1].weight,
      }));
      const threads = this.secondsOf(window) / weightOf(each);
      for (const { weight } of each) squares += (weight * threads) ** 2;
      instants += each.length;
    }
    return { instants, observations: squares > 0 ? this.secondsOf(samples) ** 2 / squares : 0 };
  }

  /**
   * With Wilson's 95% interval.
   * @param {Trace[]} traces
   * @returns {Share}
   */
  shareOf(traces) {
    const hits = traces.reduce((total, trace) => total + trace.samples.length, 0);
    const seconds = weightOf(traces);
    if (this.weight === 0) return { hits, seconds, value: 0, low: 0, high: 1 };
    const exact = seconds / this.weight;
    const value = exact > 1 - 1e-9 ? 1 : exact;
    const z = 1.959963984540054;
    const n = this.evidence.observations;
    const pull = (z * z) / n;
    const centre = (value + pull / 2) / (1 + pull);
    const reach = (z * Math.sqrt((value * (1 - value) + pull / 4) / n)) / (1 + pull);
    return {
      hits,
      seconds,
      value,
      low: value === 0 ? 0 : centre - reach,
      high: value === 1 ? 1 : centre + reach,
    };
  }

  /**
   * @param {Trace[]} traces
   * @param {(trace: Trace) => number[]} sitesOf
   * @returns {Row[]}
   */
  rank(traces, sitesOf) {
    return [...groupBy(traces, sitesOf)]
      .map(([site, own]) => ({ site, traces: own, share: this.shareOf(own) }))
      .sort(byShare);
  }

  /** @param {string} by */
  #ranked(by) {
    let known = this.#rankings.get(by);
    if (known) return known;
    const rows =
      by in data.siteOfFrame
        ? this.rank(this.traces, ({ path }) => sitesOn(path, by).toReversed())
        : this.rank(
            [...groupBy([...this.matched], ({ thread }) => [thread]).values()].flatMap((own) =>
              this.tracesOf(own),
            ),
            ({ samples }) => [data.siteOfThread[by][samples[0].thread]],
          );
    known = { rows, bySite: new Map(rows.map((row) => [row.site, row])) };
    this.#rankings.set(by, known);
    return known;
  }

  /**
   * Every line, function, module, process or thread.
   * @param {string} by
   */
  ranking(by) {
    return this.#ranked(by).rows;
  }

  /**
   * @param {number} site
   * @returns {Row}
   */
  rowOf(site) {
    const { by } = data.sites[site];
    return (by && this.#ranked(by).bySite.get(site)) || { site, traces: [], share: this.shareOf([]) };
  }

  /**
   * By line.
   * @param {number} file
   */
  linesOf(file) {
    return groupBy(this.traces, ({ path }) =>
      sitesOn(path, 'site')
        .filter((id) => data.sites[id].file === file)
        .map((id) => data.sites[id].line),
    );
  }
}

/** @param {State} filters */
function samplesOfChosenThreads({ thread, rank }) {
  const isChosen = data.threads.map(
    (each) =>
      (!thread ||
        thread === each.name ||
        thread === String(each.tid) ||
        (thread === 'main' && each.isMain)) &&
      (!rank || rank === String(each.rank)),
  );
  return allSamples.filter((sample) => isChosen[sample.thread]);
}

/** One setting of the filters, counted as `report` counts it. The search is its --focus. */
class Count extends Tally {
  /** @type {ScreenSection[]?} */
  #sections = null;

  /** @param {State} filters */
  constructor(filters) {
    const { thread, rank, state, from, to, idle } = filters;
    const ofChosenThreads = samplesOfChosenThreads(filters);
    const inScope = ofChosenThreads.filter(({ time }) => !(from && time < +from) && !(to && time > +to));
    const passing = inScope.filter((sample) => !state || sample.state === state);
    const search = searchFor(filters.text);
    /** @param {Sample} sample */
    const isMatched = (sample) => sample.matched && search.finds(sample);
    // The wall clock is the whole job's, so only an interval leaves it in force.
    const byWall = data.byWall && !(thread || rank || state || idle || filters['thread-time']);
    /** @param {Sample} sample */
    const isOfIdleThread = (sample) => data.threads[sample.thread].isIdle;
    const countsIdle = idle || data.idle || inScope.every(isOfIdleThread);
    super(
      passing.filter((sample) => (byWall ? sample.wall > 0 : countsIdle || !isOfIdleThread(sample))),
      isMatched,
      byWall,
    );

    this.ofChosenThreads = ofChosenThreads;
    this.passing = passing;
    this.listed = passing.filter(isMatched);
    this.isWholeRun =
      byWall === data.byWall && passing.length === allSamples.length && !idle && !filters.text.trim();
    this.waiting = new Tally(
      passing.filter(({ waits }) => byWall && waits),
      isMatched,
      false,
    );
    this.clock = this.secondsOf(this.counted);
    this.working = passing.reduce((total, sample) => total + sample.working, 0) / this.clock;
    const heldUp = weightOf(passing.filter(({ wouldWork }) => wouldWork)) / this.clock;
    this.isParallel = byWall && (this.working > 1 + FEWEST_THREADS || heldUp > FEWEST_THREADS);
    this.measure = this.isParallel ? 'wall share' : 'share';

    /** @param {Sample} sample */
    const takesPart = (sample) =>
      byWall
        ? sample.wall > 0 || sample.awaitsResult || (sample.waits && this.isParallel)
        : countsIdle || !isOfIdleThread(sample);
    const busy = new Set(inScope.filter(takesPart).map((sample) => sample.thread));
    this.idle = groupBy(inScope, (sample) => (busy.has(sample.thread) ? [] : [sample.thread]));
    this.ranks = [...groupBy([...new Set([...this.whole, ...this.waiting.whole])], rankOf)]
      .map(([id, own]) => ({ id, weight: weightOf(own) }))
      .sort((a, b) => a.id - b.id);
  }

  /** Those of the first screen. */
  sections() {
    return (this.#sections ??= screenSections(this));
  }

  /** @param {number} site */
  screenRowOf(site) {
    for (const { rows } of this.sections()) {
      const found = rows.find((row) => row.site === site);
      if (found) return found;
    }
    return undefined;
  }

  /**
   * @param {number} site
   * @returns {Row}
   */
  rowOf(site) {
    return this.screenRowOf(site) ?? super.rowOf(site);
  }

  /**
   * How many threads wait on these traces of `waiting`, on average.
   * @param {Trace[]} traces
   */
  threadsOn(traces) {
    return traces.length === 0 ? 0 : weightOf(traces) / this.clock;
  }

  /**
   * The threads that wait for these samples while they work, on average.
   * @param {Trace[]} traces
   */
  waitersOf(traces) {
    if (!this.isParallel || traces.length === 0) return 0;
    const samples = samplesIn(traces);
    const instants = new Map(
      samples.map((each) => [`${data.threads[each.thread].window} ${each.instant}`, each]),
    );
    return samples.reduce((total, { caused }) => total + caused, 0) / weightOf([...instants.values()]);
  }

  /**
   * Each MPI rank's share of its own time. Null where fewer than two ranks are counted.
   * @param {Sample[]} samples
   */
  spread(samples) {
    if (this.ranks.length < 2) return null;
    const byRank = groupBy(samples, rankOf);
    const shares = this.ranks.map(({ id, weight }) => ({
      rank: id,
      value: Math.min(1, weightOf(byRank.get(id) ?? []) / weight),
    }));
    const sorted = shares.map((each) => each.value).sort((a, b) => a - b);
    return {
      shares,
      least: shares.reduce((best, each) => (each.value < best.value ? each : best)),
      most: shares.reduce((best, each) => (each.value > best.value ? each : best)),
      median: (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2,
    };
  }
}
