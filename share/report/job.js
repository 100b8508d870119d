// The first screen of a job of many ranks, counted by the export from all of them.

const MOST_BINS = 100;

/** @type {Set<number>} Those whose samples the page holds. */
const ranksOnPage = new Set(data.threads.flatMap(({ rank }) => (rank === null ? [] : [rank])));

/**
 * As src/views/html/whole_job.cpp bins them.
 * @param {RankShare[]} shares
 * @returns {Bin[]}
 */
function binsOf(shares) {
  const size = Math.ceil(shares.length / MOST_BINS);
  return Array.from({ length: Math.ceil(shares.length / size) }, (_, index) => {
    const own = shares.slice(index * size, (index + 1) * size);
    return {
      first: own[0].rank,
      last: own[own.length - 1].rank,
      mean: own.reduce((total, { value }) => total + value, 0) / own.length,
      least: own.reduce((best, each) => (each.value < best.value ? each : best)),
      most: own.reduce((best, each) => (each.value > best.value ? each : best)),
    };
  });
}

/**
 * A bar for each bin: solid up to its least, and fainter to its mean and to its most.
 * @param {Bin[]} bins
 * @param {(rank: number) => void} open Gets the rank of a bin that is furthest from its mean.
 * @param {{isNumbered?: boolean, top?: number}} style `top` is the share that fills a bar.
 */
function rankBars(bins, open, { isNumbered = false, top = 1 }) {
  /** @param {number} share */
  const height = (share) => `${(100 * share) / top}%`;
  return bins.map(({ first, last, mean, least, most }) => {
    const { rank } = most.value - mean >= mean - least.value ? most : least;
    const title =
      first === last
        ? `Rank ${first}: ${percent(mean)}`
        : `Ranks ${first}–${last}: least ${percent(least.value)} (rank ${least.rank}), mean ${percent(mean)}, most ${percent(most.value)} (rank ${most.rank})`;
    const style = `--least:${height(least.value)};--share:${height(mean)};--most:${height(most.value)}`;
    return ranksOnPage.has(rank)
      ? el('button', { title, style, click: () => open(rank) }, isNumbered && String(first))
      : el('span', { title, style });
  });
}

/** @param {JobRow} row */
function jobRow({ name, place, source, mine, share, threads = 0, notes, bins }) {
  const by = mine ? 'site' : 'function';
  const id = data.sites.findIndex(
    (site) => site.by === by && site.name === name && (mine ? site.place : site.module) === place,
  );
  const site = id < 0 ? '' : String(id);
  const title = siteTitle(/** @type {Site} */ ({ name, place }));
  const top = Math.max(0.01, ...bins.map(({ most }) => most.value));
  /** @param {number} rank */
  const open = (rank) => go({ view: '', rank: String(rank), site });
  return el(
    `div.job-row.${mine ? 'mine' : 'library'}`,
    {},
    el(
      'span.measure.number',
      {},
      el('b', {}, share ? percent(share.value) : threads.toFixed(threads < 100 ? 1 : 0)),
      el('small', {}, share ? intervalText(share) : 'threads'),
    ),
    el(
      'span.what',
      {},
      site ? el('button.link.clip', { click: () => go({ view: '', site }) }, title) : title,
      source && el('code.clip', {}, source),
      notes.map((note) => remark('', note)),
    ),
    bins.length > 0 &&
      el(
        'div',
        {},
        el('div.ranks', {}, rankBars(bins, open, { top })),
        el(
          'small.ends',
          {},
          el('span', {}, `rank ${bins[0].first}`),
          el('span', {}, `0 to ${percent(top)} of a rank’s time`),
          el('span', {}, String(bins[bins.length - 1].last)),
        ),
      ),
  );
}

/** @returns {Child[]} */
function jobView() {
  const { samples, ranks, byWall, findings, warnings, sections } = /** @type {Job} */ (data.job);
  return [
    el(
      'div.controls.job-facts',
      {},
      el(
        'span',
        {},
        el('b', {}, plural(samples, 'sample')),
        ` counted${ranks > 0 ? `, of ${plural(ranks, 'rank')}` : ''}.`,
        byWall && ' Shares are of the wall clock.',
        ranks > 1 && ' A bar’s three shades are the least, mean and most of its ranks.',
      ),
      data.options && el('code', {}, data.options),
      warnings.length > 0 &&
        el(
          'div.warning',
          {},
          warnings.map((warning) => el('p', {}, warning)),
        ),
    ),
    findings.length > 0 &&
      el(
        'div.findings.card',
        {},
        findings.map((text) => el('p.finding', {}, text)),
      ),
    ...sections
      .filter(({ rows }) => rows.length > 0)
      .map(({ title, rows }) =>
        el(
          'section',
          {},
          el('h2.section-title', {}, title),
          shortList('div.card', `job ${title}`, rows, 8, jobRow),
        ),
      ),
  ];
}

/** Above the views that count only the samples on the page, where those are not all. */
function partNotice() {
  const { job } = data;
  if (!job?.isThinned) return null;
  const part =
    job.ranks > 0
      ? `${ranksOnPage.size} of the ${plural(job.ranks, 'rank')}: some from all over the job, and the oddest`
      : 'some of the recordings, from all over the job';
  return el(
    'div.warning',
    { id: 'part' },
    `This view counts only ${part}. `,
    el('button.link', { click: () => go({ view: 'job', site: '', sample: '' }) }, el('u', {}, 'Whole job')),
    ' counts all.',
    job.ranks > 0 && ' For other ranks, export again with --rank.',
  );
}
