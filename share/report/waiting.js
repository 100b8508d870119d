// Below the ranking: the threads that wait for others, and those that are idle.

/**
 * Each with the number of threads that wait there, on average.
 * @param {Count} count
 */
function waitRows(count) {
  return count.screen.waits
    .map((row, key) => {
      const samples = samplesOfSet(row.set).filter((sample) => count.passing.has(sample));
      return { ...row, key, samples, threads: weightOf(samples) / count.secondsOf(count.counted) };
    })
    .filter(({ samples }) => samples.length > 0)
    .sort((a, b) => Math.round((b.threads - a.threads) * 1e9));
}

/** @param {Count} count */
function waitSection(count) {
  /** @param {ReturnType<typeof waitRows>[0]} row */
  const draw = ({ site, label, holder, key, samples, threads }) => {
    const spread = count.spread(samples);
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
      el('h2.section-title', {}, el('span', {}, count.screen.waitsTitle), el('span.faint', {}, 'threads')),
      shortList('div.card', 'waits', rows, 6, draw),
    )
  );
}

/** @param {Count} count */
function idleSection(count) {
  /** @param {FirstScreen['idle'][0]} group */
  const placeOf = (group) => {
    const { path, syscall } = /** @type {Sample} */ (sampleWithId.get(group.sample));
    const site = data.paths[path].waitsAt;
    return [[site !== null && labelOf(data.sites[site]), syscall].filter(Boolean).join(', ')];
  };
  const rows = [...groupBy(count.idleGroups, placeOf)];
  return (
    rows.length > 0 &&
    el(
      'section.idle',
      {},
      el('h2.section-title', {}, 'Idle, and not counted'),
      shortList('div.card', 'idle', rows, 6, ([place, groups]) => {
        const threads = groups.flatMap((group) => group.threads).length;
        return el(
          'button.wait',
          { click: () => readSample(groups[0].sample) },
          el('b.number', {}, String(threads)),
          el('span.clip', {}, ` ${threads === 1 ? 'thread' : 'threads'} in ${place}`),
        );
      }),
    )
  );
}

/**
 * For where something is not found.
 * @param {Count} count
 */
function waitingHint(count) {
  return count.screen.isParallel ? ' Waiting for other threads counts only under “Thread time”.' : '';
}
