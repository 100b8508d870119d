// Intersects the samples of each row and site with those that pass the filters, and adds them up.

/**
 * @typedef {{path: number, samples: Sample[], weight: number}} Trace The samples with one path.
 * @typedef {{hits: number, value: number, low: number, high: number}} Share
 * @typedef {{site: number, traces: Trace[], share: Share}} Row
 */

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

/** @type {(a: Row, b: Row) => number} */
const byShare = (a, b) => Math.round(b.share.value * 1e9) - Math.round(a.share.value * 1e9);

/** @param {Sample} sample */
function rankOf(sample) {
  const { rank } = data.threads[sample.thread];
  return rank === null ? [] : [rank];
}

/** The samples that pass one setting of the filters. */
class Count {
  /** @type {Map<string, {rows: Row[], bySite: Map<number, Row>}>} */
  #rankings = new Map();

  /** @param {State} filters */
  constructor(filters) {
    const chosen = chooseSamples(filters);
    this.screen = chosen.screen;
    this.isExact = chosen.isExact;
    this.predicts = chosen.predicts;
    this.ofChosenThreads = chosen.ofChosenThreads;
    this.passing = new Set(chosen.passing);
    this.counted = chosen.counted;
    this.idleGroups = chosen.idleGroups;
    this.allIdle = chosen.allIdle;
    this.idle = new Set(this.idleGroups.flatMap(({ threads }) => threads));
    this.measure = this.screen.isParallel ? 'wall share' : 'share';
    this.matched = new Set(this.counted.filter((sample) => sample.matched));
    this.traces = this.tracesOf([...this.matched]);

    const whole = data.relative ? [...this.matched] : this.counted;
    this.weight = this.secondsOf(whole);
    this.evidence = this.evidenceIn(whole);
    const waiting = this.screen.byWall
      ? chosen.passing.filter(
          ({ waits, wall, matched }) => waits && wall === 0 && (matched || !data.relative),
        )
      : [];
    this.ranks = [...groupBy([...whole, ...waiting], rankOf)]
      .map(([id, own]) => ({ id, weight: weightOf(own) }))
      .sort((a, b) => a.id - b.id);
  }

  /** @param {Sample[]} samples */
  secondsOf(samples) {
    return this.screen.byWall ? samples.reduce((total, { wall }) => total + wall, 0) : weightOf(samples);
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
        weight: this.screen.byWall ? this.secondsOf(own) : own[own.length - 1].weight,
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
    if (this.weight === 0) return { hits, value: 0, low: 0, high: 1 };
    const exact = weightOf(traces) / this.weight;
    const value = exact > 1 - 1e-9 ? 1 : exact;
    const z = 1.959963984540054;
    const n = this.evidence.observations;
    const pull = (z * z) / n;
    const centre = (value + pull / 2) / (1 + pull);
    const reach = (z * Math.sqrt((value * (1 - value) + pull / 4) / n)) / (1 + pull);
    return { hits, value, low: value === 0 ? 0 : centre - reach, high: value === 1 ? 1 : centre + reach };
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

  /** @param {number} site */
  screenRowOf(site) {
    return this.screen.sections.flatMap(({ rows }) => rows).find((row) => row.site === site);
  }

  /**
   * @param {number} site
   * @returns {Row}
   */
  rowOf(site) {
    const { by } = data.sites[site];
    const shown = this.screenRowOf(site);
    const ranked = !shown && by ? this.#ranked(by).bySite.get(site) : undefined;
    const traces = shown ? this.tracesOfSet(shown.set) : [];
    return ranked ?? { site, traces, share: this.shareOf(traces) };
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

  /**
   * The threads that wait for these samples while they work, on average.
   * @param {Trace[]} traces
   */
  waitersOf(traces) {
    if (!this.screen.isParallel || traces.length === 0) return 0;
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
