// The ranking: the rows of `report`, or a plain list.

/** @typedef {{title: string, rows: Row[]}} Section */

function isFolded() {
  return rankedBy() === 'site' && data.unfolded === !!state.all;
}

/**
 * @param {Count} count
 * @returns {Section[]}
 */
function sectionsOf(count) {
  const noun = rankedBy() === 'site' ? 'line' : rankedBy();
  /** @type {Section[]} */
  const sections = isFolded()
    ? count.sections()
    : [{ title: `Every ${noun}`, rows: count.ranking(rankedBy()) }];
  /** @param {Row} row */
  const passes = ({ site }) => !state.mine || data.sites[site].mine || rankedBy() in data.siteOfThread;
  return sections
    .map(({ title, rows }) => ({ title, rows: rows.filter(passes) }))
    .filter(({ rows }) => rows.length > 0);
}

/**
 * @param {Count} count
 * @returns {number?}
 */
function firstSite(count) {
  return sectionsOf(count)[0]?.rows[0].site ?? null;
}

/** @type {(lead: string, text: string | false | null) => Child} */
function remark(lead, text) {
  return text && el('small.clip.remark', { title: text }, `${lead} ${text}`.trim());
}

/**
 * @param {Count} count
 * @param {Row} row
 * @param {number?} chosen
 */
function rankingRow(count, { site: id, traces, share }, chosen) {
  const site = data.sites[id];
  const shown = isFolded() ? count.screenRowOf(id) : undefined;
  const spread = !(site.by in data.siteOfThread) && count.spread(samplesIn(traces));
  const waiters = count.waitersOf(traces);
  const speedup = speedupText(count, id, share);
  return el(
    `button.row.${toneOf(site)}.${foundSteps().has(id) ? 'match' : ''}`,
    { 'aria-current': id === chosen, 'data-site': id, 'data-focus': `row ${id}`, click: () => choose(id) },
    el('span.share.number', {}, percent(share.value)),
    el(
      'span.measure',
      {},
      bar(share, true),
      el(
        'small.number',
        {},
        el('span.range', { title: plural(share.hits, 'sample') }, intervalText(share)),
        speedup && el('span.speedup', {}, ` · ${speedup} if gone`),
      ),
    ),
    el(
      'span.what',
      {},
      siteTitle(shown ? { ...site, name: rowName(shown) } : site),
      site.by !== 'function' && sourceOf(site) && el('code.clip', {}, sourceOf(site)),
      ...(shown ? noteLines(count, shown) : []),
      remark('keeps', waiters >= 0.5 && share.value >= 0.05 && `${waiters.toFixed(1)} threads waiting`),
      remark(
        '',
        site.by in data.siteOfThread && `${weightOf(samplesIn(traces)).toFixed(2)} s of its own time`,
      ),
      remark('ranks:', spread && spreadText(spread)),
    ),
  );
}

/** @param {Count} count */
function whyNoRows(count) {
  if (count.listed.length === 0 && isSearching()) return 'Nothing matches the search.';
  if (count.matched.size === 0) return 'No thread works here.';
  return state.mine ? 'None of these is your own code.' : 'No site stands out.';
}

/**
 * @param {Count} count
 * @param {number?} chosen
 * @returns {Child[]}
 */
function rankingView(count, chosen) {
  const sections = sectionsOf(count);
  const shown = data.rows ?? (sections.length > 1 ? 12 : 50);
  const meaning = count.isParallel ? 'share of the wall clock' : 'share of the time';
  return [
    el(
      'div.ranking',
      {},
      el(
        'div.controls',
        {},
        el('span.grow'),
        rankingMenu(),
        rankedBy() === 'site' &&
          el(
            'button',
            { id: 'unfold', click: () => go({ all: state.all ? '' : '1' }) },
            isFolded() ? `List all ${plural(count.ranking('site').length, 'line')}` : 'Fold',
          ),
      ),
      sections.length === 0 && el('p.empty', {}, whyNoRows(count)),
      sections.map(({ title, rows }, index) =>
        el(
          'section',
          {},
          el(
            'h2.section-title',
            {},
            el('span', {}, title),
            index === 0 && el('span.faint', {}, `${meaning}, with its 95% interval`),
          ),
          shortList(
            'div.card.rows',
            title,
            rows,
            Math.max(shown, rows.findIndex((row) => row.site === chosen) + 1),
            (row) => rankingRow(count, row, chosen),
          ),
        ),
      ),
      waitSection(count),
      idleSection(count),
    ),
  ];
}
