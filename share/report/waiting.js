// Below the ranking: the threads that wait for others, and those that are idle.

const UNKNOWN_HOLDER = 'Which thread holds it is unknown';

/**
 * Tells the rows of waits apart, under any filter.
 * @param {Sample} sample
 */
function waitKeyOf({ path }) {
  const { site, label } = data.paths[path].wait;
  return `${site ?? ''} ${label}`;
}

/**
 * The site of the thread that most of them wait for.
 * @param {Sample[]} samples
 */
function usualHolder(samples) {
  const holders = groupBy(samples, ({ holder, path }) => {
    const other = holder !== null && !data.paths[path].wait.isJoin && sampleWithId.get(holder);
    return other ? [data.paths[other.path].tellingSite] : [];
  });
  return [...holders].find(([, own]) => 2 * own.length > samples.length)?.[0] ?? null;
}

/**
 * Each with the number of threads that wait there, on average.
 * @param {Count} count
 */
function waitRows(count) {
  if (!count.isParallel && count.matched.size > 0) return [];
  const fewest = count.evidenceIn(count.counted).instants < data.rule.fewInstants ? 1 : 2;
  return [...groupBy([...count.waiting.matched], (sample) => [waitKeyOf(sample)])]
    .map(([key, samples]) => ({
      ...data.paths[samples[0].path].wait,
      key,
      samples,
      threads: weightOf(samples) / count.clock,
    }))
    .filter(
      ({ site, label, samples, threads }) =>
        threads >= FEWEST_THREADS && samples.length >= fewest && (site !== null || label),
    )
    .sort((a, b) => Math.round((b.threads - a.threads) * 1e9));
}

/** @param {Count} count */
function waitSection(count) {
  /** @param {ReturnType<typeof waitRows>[0]} row */
  const draw = ({ site, label, key, samples, threads }) => {
    const spread = count.spread(samples);
    const holder = usualHolder(samples);
    const isUnheld = samples.every((sample) => sample.wantsLock && sample.holder === null);
    const first = samples.reduce((best, each) => (each.order < best.order ? each : best));
    return el(
      'button.wait',
      {
        'data-focus': `wait ${key}`,
        click: () => go({ site: 'none', via: `wait.${key}`, sample: String(first.id) }),
      },
      el('b.number', {}, threads.toFixed(1)),
      el(
        'span.what',
        {},
        site === null ? label : siteTitle(data.sites[site]),
        site !== null && sourceOf(data.sites[site]) && el('code.clip', {}, sourceOf(data.sites[site])),
        remark('', site !== null && label),
        remark('the holder is at', holder !== null && labelOf(data.sites[holder])),
        remark('', isUnheld && UNKNOWN_HOLDER.toLowerCase()),
        remark('ranks:', spread && spreadText(spread)),
      ),
    );
  };
  const rows = waitRows(count);
  return (
    rows.length > 0 &&
    el(
      'section.waits',
      {},
      el('h2.section-title', {}, el('span', {}, data.whole.titles.waits), el('span.faint', {}, 'threads')),
      shortList('div.card', 'waits', rows, 6, draw),
    )
  );
}

/** @param {Count} count */
function idleSection(count) {
  const listed = new Set(count.listed);
  // One for each thread, at its commonest wait.
  const samples = [...count.idle.values()]
    .map((own) => [...groupBy(own, ({ path }) => [path]).values()].sort((a, b) => b.length - a.length)[0][0])
    .filter((sample) => listed.has(sample));
  const rows = [
    ...groupBy(samples, ({ path, syscall }) => {
      const site = data.paths[path].tellingSite;
      return [[site !== null && labelOf(data.sites[site]), syscall].filter(Boolean).join(', ')];
    }),
  ];
  return (
    rows.length > 0 &&
    el(
      'section.idle',
      {},
      el('h2.section-title', {}, 'Idle, and not counted'),
      shortList('div.card', 'idle', rows, 6, ([place, own]) =>
        el(
          'button.wait',
          { click: () => readSample(own[0].id) },
          el('b.number', {}, String(own.length)),
          el('span.clip', {}, ` ${own.length === 1 ? 'thread' : 'threads'} in ${place}`),
        ),
      ),
    )
  );
}
