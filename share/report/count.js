// Counts again when a filter changes, by the rules of src/analysis. The browser tests hold the two equal.

/**
 * @typedef {{path: number, sites: number[], samples: Sample[], weight: number}} Trace The samples with one path.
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

/** @param {Sample[]} samples */
function tracesOf(samples) {
  return [...groupBy(samples, (sample) => [sample.path])].map(([path, group]) => ({
    path,
    sites: data.paths[path].sites,
    samples: group,
    weight: weightOf(group),
  }));
}

/**
 * Those that spend enough of their samples in one wait; none where that is true of all.
 * @param {Sample[]} samples
 */
function idleThreads(samples) {
  const threads = [...groupBy(samples, (sample) => [sample.thread])];
  const idle = threads.filter(([thread, own]) => {
    const waits = groupBy(own, ({ wait }) => (wait === null ? [] : [wait]));
    return [...waits.values()].some(
      (equal) => equal.length * 100 >= own.length * data.threads[thread].idlePercent,
    );
  });
  return new Set(idle.length === threads.length ? [] : idle.map(([thread]) => thread));
}

/**
 * The n of the intervals: instants, or by Kish's formula fewer where their weights differ.
 * @param {Sample[]} samples
 */
function evidenceIn(samples) {
  let instants = 0;
  let squares = 0;
  for (const window of groupBy(samples, (sample) => [data.threads[sample.thread].window]).values()) {
    const each = [...new Map(window.map((sample) => [sample.instant, sample])).values()];
    const threads = weightOf(window) / weightOf(each);
    for (const { weight } of each) squares += (weight * threads) ** 2;
    instants += each.length;
  }
  return { instants, observations: squares > 0 ? weightOf(samples) ** 2 / squares : 0 };
}

/** @param {Sample} sample */
function rankOf(sample) {
  const { rank } = data.threads[sample.thread];
  return rank === null ? [] : [rank];
}

/** The samples that pass one setting of the filters. */
class Count {
  /** @param {State} filters */
  constructor({ thread, rank, state, from, to, idle }) {
    const chosen = data.threads.map(
      (each) =>
        (!thread || thread === each.name || thread === String(each.tid)) &&
        (!rank || rank === String(each.rank)),
    );
    this.ofChosenThreads = allSamples.filter((sample) => chosen[sample.thread]);
    const inScope = this.ofChosenThreads.filter(({ time }) => !(from && time < +from) && !(to && time > +to));
    this.idle = idle || data.idle ? new Set() : idleThreads(inScope);
    this.idleSamples = inScope.filter((sample) => this.idle.has(sample.thread) && sample.state !== 'running');
    this.counted = inScope.filter(
      (sample) => sample.counted && !this.idle.has(sample.thread) && (!state || sample.state === state),
    );
    this.matched = this.counted.filter((sample) => sample.matched);
    this.traces = tracesOf(this.matched);

    const whole = data.relative ? this.matched : this.counted;
    this.weight = weightOf(whole);
    this.evidence = evidenceIn(whole);
    this.ranks = [...groupBy(whole, rankOf)]
      .map(([id, own]) => ({ id, weight: weightOf(own) }))
      .sort((a, b) => a.id - b.id);
    this.rows = this.rank(this.traces, (trace) => [...trace.sites].reverse());
    this.rowOf = new Map(this.rows.map((row) => [row.site, row]));
    data.sites.forEach(({ paths }, site) => {
      if (!paths) return;
      const traces = this.tracesOn(paths);
      this.rowOf.set(site, { site, traces, share: this.shareOf(traces) });
    });
  }

  /** @param {number[]} paths */
  tracesOn(paths) {
    const wanted = new Set(paths);
    return this.traces.filter((trace) => wanted.has(trace.path));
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
    const rows = [...groupBy(traces, sitesOf)].map(([site, own]) => ({
      site,
      traces: own,
      share: this.shareOf(own),
    }));
    return rows.sort((a, b) => Math.round(b.share.value * 1e9) - Math.round(a.share.value * 1e9));
  }

  /**
   * The sites next to a site: its callers for a step of 1, its callees for -1.
   * @param {number} site
   * @param {number} step
   */
  neighbours(site, step) {
    const beside = this.rank(this.rowOf.get(site)?.traces ?? [], ({ sites }) =>
      sites.filter((_, level) => sites[level - step] === site),
    );
    return beside.filter((row) => data.by !== 'module' || row.site !== site);
  }

  /**
   * For a folded row: the sites of the function that it names, or else the innermost of its samples.
   * @param {number} group
   */
  members(group) {
    return this.rank(this.rowOf.get(group)?.traces ?? [], ({ sites }) => {
      const named = sites.filter((site) => data.sites[site].name === data.sites[group].name);
      return named.length > 0 ? named : sites.slice(0, 1);
    });
  }

  /**
   * For a folded row: the innermost own line of each of its samples.
   * @param {number} group
   */
  owners(group) {
    return this.rank(this.rowOf.get(group)?.traces ?? [], ({ sites }) =>
      sites.filter((site) => data.sites[site].mine).slice(0, 1),
    );
  }

  /**
   * By line.
   * @param {number} file
   */
  linesOf(file) {
    return groupBy(this.traces, ({ sites }) =>
      sites.filter((id) => data.sites[id].file === file).map((id) => data.sites[id].line),
    );
  }

  /**
   * Each MPI rank's share of its own time. Null where fewer than two ranks are counted.
   * @param {Trace[]} traces
   */
  spread(traces) {
    if (this.ranks.length < 2) return null;
    const byRank = groupBy(
      traces.flatMap((trace) => trace.samples),
      rankOf,
    );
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
