// The ranking: as `report` folds it, or site by site.

/**
 * @typedef {Row & {from?: number[], spent?: LibraryCall[]}} ShownRow
 * @typedef {{title: string, rows: ShownRow[]}} Section
 */

/** The folded screen was made for the samples that the page opens with, and holds for no others. */
function countsAsExported() {
  return !(state.thread || state.rank || state.state || state.from || state.to || state.idle);
}

function isFolded() {
  return data.screen !== null && !state.all && !state.text;
}

/**
 * Of the sites on exactly the same samples, only the innermost gets a row.
 * @param {Row[]} rows
 * @returns {ShownRow[]}
 */
function mergeEqual(rows) {
  const chains = groupBy(rows, (row) => [row.traces.map((trace) => trace.path).join()]);
  return [...chains.values()].map((chain) => ({
    ...chain[chain.length - 1],
    from: chain.slice(0, -1).map((row) => row.site),
  }));
}

/**
 * @param {Count} count
 * @returns {Section[]}
 */
function sectionsOf(count) {
  /** @param {Row} row */
  const isMine = (row) => data.sites[row.site].mine;
  /** @type {Section[]} */
  let sections;
  if (!isFolded()) {
    const rows = count.rows.filter((row) => !state.text || holdsText(data.sites[row.site], state.text));
    sections = [{ title: `Every ${state.text ? 'matching ' : ''}${data.by}`, rows }];
  } else if (data.screen && countsAsExported()) {
    sections = data.screen.sections.map(({ title, rows }) => ({
      title,
      rows: rows.map((row) => ({ .../** @type {Row} */ (count.rowOf.get(row.site)), ...row })),
    }));
  } else {
    sections = [
      { title: 'Your code', rows: mergeEqual(count.rows.filter(isMine)) },
      { title: 'Libraries', rows: mergeEqual(count.rows.filter((row) => !isMine(row))) },
    ];
  }
  return sections
    .map(({ title, rows }) => ({ title, rows: rows.filter((row) => !state.mine || isMine(row)) }))
    .filter(({ rows }) => rows.length > 0);
}

/**
 * The ends of a chain of calls.
 * @param {number[]} sites
 */
function chainText(sites) {
  const names = sites
    .map((id) => data.sites[id])
    .map((site) => (site.mine ? labelOf(site) : site.name))
    .filter((name, index, all) => name !== all[index - 1]);
  return (names.length > 3 ? [names[0], '…', names[names.length - 1]] : names).join(' › ');
}

/**
 * The library calls that the folded screen names under a site.
 * @param {number} site
 */
function libraryCallsOf(site) {
  const sections = (countsAsExported() && data.screen?.sections) || [];
  return sections.flatMap(({ rows }) => rows).find((row) => row.site === site)?.spent ?? [];
}

/**
 * @param {Count} count
 * @param {LibraryCall[]} calls
 */
function spentText(count, calls) {
  const parts = calls.map(({ name, paths, isInner }, index) => {
    const part = `${name} ${percent(count.shareOf(count.tracesOn(paths)).value)}`;
    return isInner ? ` (${part})` : `${index > 0 ? ', ' : ''}${part}`;
  });
  return parts.join('');
}

/**
 * @param {Count} count
 * @param {Trace[]} traces
 */
function blockedText(count, traces) {
  const blocked = traces.flatMap((trace) => trace.samples).filter((sample) => sample.state === 'blocked');
  const calls = [...groupBy(blocked, (sample) => [sample.syscall || 'no system call'])]
    .map(([name, samples]) => ({ name, share: weightOf(samples) / count.weight }))
    .filter(({ share }) => share >= 0.005)
    .sort((a, b) => b.share - a.share);
  return calls
    .slice(0, 3)
    .map(({ name, share }) => `${name} ${percent(share)}`)
    .join(', ');
}

/**
 * @param {Count} count
 * @param {ShownRow} row
 * @param {number?} chosen
 */
function rankingRow(count, { site: id, traces, share, from = [], spent = [] }, chosen) {
  const site = data.sites[id];
  const spread = count.spread(traces);
  /** @type {(start: string, text: string | null | undefined) => Child} */
  const note = (start, text) => text && el('small.clip', { title: text }, `${start} ${text}`);
  return el(
    `button.row.${toneOf(site)}`,
    { 'aria-current': id === chosen, 'data-focus': `row ${id}`, click: () => choose(id) },
    el('span.share.number', {}, percent(share.value)),
    el(
      'span.measure',
      {},
      bar(share, true),
      el('small.range.number', { title: plural(share.hits, 'sample') }, intervalText(share)),
    ),
    el(
      'span.what',
      {},
      siteTitle(site),
      sourceOf(site) && el('code.clip', {}, sourceOf(site)),
      note('from', chainText(from)),
      note('spent in', spentText(count, spent)),
      note('blocked in', blockedText(count, traces)),
      note('ranks:', spread && spreadText(spread)),
    ),
  );
}

/** @param {Count} count */
function idleSection(count) {
  const waits = [...groupBy(count.idleSamples, (sample) => [sample.thread]).values()].map(
    (samples) =>
      tracesOf(samples).reduce((best, trace) => (trace.weight > best.weight ? trace : best)).samples[0],
  );
  /** @param {Sample} sample */
  const placeOf = ({ path, syscall }) => {
    const sites = data.paths[path].sites.map((id) => data.sites[id]);
    const site = sites.find((each) => each.mine) ?? sites[0];
    return [site && labelOf(site), syscall].filter(Boolean).join(', ');
  };
  const groups = [...groupBy(waits, (sample) => [placeOf(sample)])].sort((a, b) => b[1].length - a[1].length);
  return (
    groups.length > 0 &&
    el(
      'section.idle',
      {},
      el('h2.section-title', {}, 'Idle, and not counted'),
      shortList('div.card', groups, 6, ([place, samples]) =>
        el(
          'button.wait.clip',
          { click: () => go({ site: 'none', via: '', sample: String(samples[0].id) }) },
          el('b', {}, plural(samples.length, 'thread')),
          ` in ${place}`,
        ),
      ),
    )
  );
}

/**
 * @param {Count} count
 * @param {number?} chosen
 * @returns {Child[]}
 */
function rankingView(count, chosen) {
  const sections = sectionsOf(count);
  const trunk = (isFolded() && countsAsExported() && data.screen?.trunk) || [];
  const ends = trunk.length > 3 ? [trunk[0], null, trunk[trunk.length - 1]] : trunk;
  const shown = data.rows ?? (sections.length > 1 ? 8 : 50);
  return [
    el(
      'div.ranking',
      {},
      el(
        'div.controls',
        {},
        el(
          'p.trunk.grow',
          {},
          trunk.length > 0 && (data.screen?.trunkIsOnAll ? 'On every stack: ' : 'On nearly every stack: '),
          ends.flatMap((id, index) => [
            index > 0 && ' › ',
            id === null
              ? '…'
              : el(
                  'button.link.clip',
                  { title: labelOf(data.sites[id]), click: () => choose(id) },
                  data.sites[id].name,
                ),
          ]),
        ),
        data.screen &&
          !state.text &&
          el(
            'button',
            { id: 'unfold', 'data-focus': 'unfold', click: () => go({ all: state.all ? '' : '1' }) },
            state.all ? 'Fold' : `List all ${plural(count.rows.length, 'site')}`,
          ),
      ),
      sections.length === 0 &&
        el('p.empty', {}, state.text || state.mine ? 'No site passes the filters.' : 'No site stands out.'),
      sections.map(({ title, rows }, index) =>
        el(
          'section',
          {},
          el(
            'h2.section-title',
            {},
            title,
            index === 0 && el('span.faint', {}, 'share of samples, with its 95% interval'),
          ),
          shortList(
            'div.card',
            rows,
            Math.max(shown, rows.findIndex((row) => row.site === chosen) + 1),
            (row) => rankingRow(count, row, chosen),
          ),
        ),
      ),
      idleSection(count),
    ),
  ];
}
