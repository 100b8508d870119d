// The ranking: the rows of `report`, or a plain list.

/** @typedef {{title: string, rows: Row[]}} Section */

const MOST_PARTS = 3;

function isFolded() {
  return rankedBy() === 'site' && data.unfolded === !!state.all && !isSearching();
}

/**
 * The screen's sections. Where it was made for more samples than these, a line that was too rare there can
 * count here.
 * @param {Count} count
 * @returns {Section[]}
 */
function screenSections(count) {
  /** @param {Row} row */
  const isSeen = ({ share, traces }) =>
    count.isExact ||
    (count.matched.size < data.fewInstants
      ? share.hits > 0
      : share.hits > 1 && weightOf(traces) >= 0.00999 * weightOf(count.traces));
  return count.screen.sections.map(({ title, set, rows, spare = [] }) => ({
    title:
      set === null ? title : title.replace(/<?\d+%/, percent(count.shareOf(count.tracesOfSet(set)).value)),
    rows: [...rows.map(({ site }) => site), ...(count.isExact ? [] : spare)]
      .map((site) => count.rowOf(site))
      .filter(isSeen)
      .sort(count.isExact ? () => 0 : byShare),
  }));
}

/**
 * @param {Count} count
 * @returns {Section[]}
 */
function sectionsOf(count) {
  const noun = rankedBy() === 'site' ? 'line' : rankedBy();
  const sections = isFolded()
    ? screenSections(count)
    : isSearching()
      ? [{ title: `Every matching ${noun}`, rows: foundRows(count) }]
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

/**
 * The ends of a chain of calls.
 * @param {(number | null)[]} sites Null is a gap.
 */
function chainText(sites) {
  const names = sites
    .map((id) => (id === null ? '…' : data.sites[id].mine ? labelOf(data.sites[id]) : data.sites[id].name))
    .filter((name, index, all) => name !== all[index - 1]);
  return (names.length > 3 ? [names[0], '…', names[names.length - 1]] : names).join(' › ');
}

/**
 * Those that are on a counted sample.
 * @param {Count} count
 * @param {Note} note
 */
function partsOf(count, note) {
  return note.parts
    .map((part, key) => ({ ...part, key, share: count.shareOf(count.tracesOfSet(part.set)) }))
    .filter(({ share }) => share.hits > 0);
}

/**
 * @param {Count} count
 * @param {Note} note
 * @param {Share} whole The row's.
 * @returns {Child[]}
 */
function noteLines(count, note, whole) {
  const parts = partsOf(count, note);
  if (note.kind === 'facts')
    return parts.map(({ name, share }) => el('small.fact', {}, `${name} in ${share.hits} of ${whole.hits}`));
  /** @type {{text: string, value: number}[]} */
  const outer = [];
  for (const { name, isInner, share } of parts) {
    if (note.kind === 'shares' && share.value < 0.005) continue;
    const text = `${name} ${percent(share.value)}`;
    if (isInner) outer[outer.length - 1].text += ` (${text})`;
    else outer.push({ text, value: share.value });
  }
  if (note.lead) outer.sort((a, b) => Math.round((b.value - a.value) * 1e9));
  return [
    remark(
      note.lead,
      outer
        .slice(0, MOST_PARTS)
        .map(({ text }) => text)
        .join(', '),
    ),
  ];
}

/** @type {(lead: string, text: string | false | null) => Child} */
function remark(lead, text) {
  return text && el('small.clip', { title: text }, `${lead} ${text}`.trim());
}

/**
 * @param {Count} count
 * @param {Row} row
 * @param {number?} chosen
 */
function rankingRow(count, { site: id, traces, share }, chosen) {
  const site = data.sites[id];
  const shown = rankedBy() === 'site' ? count.screenRowOf(id) : undefined;
  const spread = !(site.by in data.siteOfThread) && count.spread(samplesIn(traces));
  const waiters = count.waitersOf(traces);
  const speedup = speedupText(count, id, share);
  return el(
    `button.row.${toneOf(site)}`,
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
      siteTitle(site),
      site.by !== 'function' && sourceOf(site) && el('code.clip', {}, sourceOf(site)),
      remark('from', isFolded() && chainText(shown?.from ?? [])),
      remark('on one of', (shown?.candidates ?? []).map((line) => data.sites[line].place).join(', ')),
      (shown?.notes ?? []).flatMap((note) => noteLines(count, note, share)),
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
function trunkLine(count) {
  const trunk = isFolded() ? count.screen.trunk : [];
  const isOnAll = trunk.every((site) => count.rowOf(site).share.hits === count.matched.size);
  const isCommon =
    count.isExact ||
    trunk.every((site) => weightOf(count.rowOf(site).traces) >= 0.9499 * weightOf(count.traces));
  if (trunk.length === 0 || !isCommon) return el('p.trunk.grow');
  const ends = trunk.length > 3 ? [trunk[0], null, trunk[trunk.length - 1]] : trunk;
  /** @param {number} id */
  const link = (id) =>
    el('button.link.clip', { title: labelOf(data.sites[id]), click: () => choose(id) }, data.sites[id].name);
  return el(
    'p.trunk.grow',
    {},
    isOnAll ? 'On every stack: ' : 'On nearly every stack: ',
    ends.flatMap((id, index) => [index > 0 && ' › ', id === null ? '…' : link(id)]),
  );
}

/**
 * @param {Count} count
 * @param {number?} chosen
 * @returns {Child[]}
 */
function rankingView(count, chosen) {
  const sections = sectionsOf(count);
  const shown = data.rows ?? (sections.length > 1 ? 12 : 50);
  const meaning = count.screen.isParallel ? 'share of the wall clock' : 'share of samples';
  return [
    el(
      'div.ranking',
      {},
      el(
        'div.controls',
        {},
        trunkLine(count),
        rankingMenu(),
        rankedBy() === 'site' &&
          !isSearching() &&
          el(
            'button',
            { id: 'unfold', click: () => go({ all: state.all ? '' : '1' }) },
            isFolded() ? `List all ${plural(count.ranking('site').length, 'line')}` : 'Fold',
          ),
      ),
      sections.length === 0 &&
        el(
          'p.empty',
          {},
          isSearching() || state.mine
            ? `No site passes the filters.${waitingHint(count)}`
            : 'No site stands out.',
        ),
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
      isFolded() && waitSection(count),
      idleSection(count),
      isFolded() &&
        !count.isExact &&
        el(
          'p.wider.faint',
          {},
          'These rows were chosen for a wider selection, and counted for this one. `stackshot report` with the same filters may fold them differently.',
        ),
    ),
  ];
}
