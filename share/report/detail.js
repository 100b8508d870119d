// The panel on the chosen site: its figures, source, callers and callees.

const MOST_NUMBERED_RANKS = 16;

/**
 * @param {Count} count
 * @param {Row} row
 */
function figures(count, { site, traces, share }) {
  /** @type {(value: string, meaning: string, via: string) => HTMLElement} */
  const figure = (value, meaning, via) =>
    el(
      'button.link',
      { title: 'Read these samples', click: () => readSamples(site, via) },
      el('b.number', {}, value),
      el('small', {}, meaning),
    );
  const self = count.shareOf(traces.filter((trace) => trace.sites[0] === site));
  const blocked = count.shareOf(
    tracesOf(traces.flatMap((trace) => trace.samples).filter((sample) => sample.state === 'blocked')),
  );
  // 1/(1-f) is the speed-up only while the whole is one thread's whole time.
  const predicts = data.serial && countsAsExported() && share.value < 0.95;
  return el(
    'div.figures',
    {},
    figure(percent(share.value), `share (${intervalText(share)})`, ''),
    figure(share.hits.toLocaleString('en'), share.hits === 1 ? 'sample' : 'samples', ''),
    !data.sites[site].paths && figure(percent(self.value), 'innermost', 'innermost'),
    figure(percent(blocked.value), 'blocked', 'blocked'),
    predicts && figure(`${(1 / (1 - share.value)).toFixed(1)}×`, 'speed if gone', ''),
  );
}

/** @param {NonNullable<ReturnType<Count['spread']>>} spread */
function spreadText({ least, median, most }) {
  return `least ${percent(least.value)} (rank ${least.rank}), median ${percent(median)}, most ${percent(most.value)} (rank ${most.rank})`;
}

/**
 * @param {Count} count
 * @param {Row} row
 */
function rankChart(count, row) {
  const spread = count.spread(row.traces);
  return (
    spread &&
    el(
      'div.spread',
      {},
      el(
        `div.ranks.${toneOf(data.sites[row.site])}`,
        {},
        spread.shares.map(({ rank, value }) =>
          el(
            'button',
            {
              title: `Rank ${rank}: ${percent(value)}`,
              style: `--share:${value * 100}%`,
              click: () => readSamples(row.site, `rank.${rank}`),
            },
            spread.shares.length <= MOST_NUMBERED_RANKS && String(rank),
          ),
        ),
      ),
      el('p.faint', {}, `Over ${spread.shares.length} ranks: ${spreadText(spread)}`),
    )
  );
}

/**
 * @param {Count} count
 * @param {Site} site
 */
function sourceListing(count, site) {
  const id = site.file;
  if (id === null)
    return [
      el('p.empty', {}, `${site.module} has no line information here. Build it with -g to see its source.`),
    ];
  const file = data.files[id];
  if (!(site.line in file.lines)) return [el('p.empty', {}, 'The recording does not hold this source.')];
  const tracesByLine = data.by === 'function' ? new Map() : count.linesOf(id);
  const numbers = Object.keys(file.lines).map(Number);
  const lines = numbers.flatMap((number, index) => {
    const share = count.shareOf(tracesByLine.get(number) ?? []);
    const heaviest = () =>
      count.rows.filter((row) => data.sites[row.site].file === id && data.sites[row.site].line === number)[0]
        .site;
    return [
      index > 0 && numbers[index - 1] < number - 1 && el('div.line.gap', {}, el('span'), el('span', {}, '⋮')),
      el(
        `div.line.${number === site.line ? 'here' : ''}`,
        {},
        share.hits === 0
          ? el('span')
          : el(
              'button.link',
              {
                title: 'Read these samples',
                style: `--share:${share.value * 100}%`,
                click: () => readSamples(heaviest(), 'line'),
              },
              percent(share.value),
            ),
        el('span.faint', {}, String(number)),
        el('span', {}, file.lines[number]),
      ),
    ];
  });
  return [
    el(`div.source.card.${toneOf(site)}`, { tabindex: 0 }, el('div', {}, lines)),
    file.newer &&
      el('p.warning', {}, 'This file is newer than the program, so these may not be the lines that ran.'),
  ];
}

/**
 * The ways to divide a site's samples among other sites.
 * @type {Record<string, {title: string, rows: (count: Count, site: number) => Row[]}>}
 */
const RELATIONS = {
  caller: { title: 'Called from', rows: (count, site) => count.neighbours(site, 1) },
  callee: { title: 'Calls', rows: (count, site) => count.neighbours(site, -1) },
  member: { title: 'At', rows: (count, site) => count.members(site) },
  owner: { title: 'Under your line', rows: (count, site) => count.owners(site) },
  arrow: { title: 'Leads to', rows: arrowsFrom },
};

/**
 * A site's samples in parts, each with a share that opens its own.
 * @param {number} site
 * @param {string} kind
 * @param {string} title
 * @param {{key: number, share: Share, tone: string, label: HTMLElement}[]} parts
 */
function partList(site, kind, title, parts) {
  return (
    parts.length > 0 &&
    el(
      `div.${kind}s`,
      {},
      el('h3', {}, title),
      shortList('div', parts, 8, ({ key, share, tone, label }) =>
        el(
          `div.neighbour.${tone}`,
          {},
          el(
            'button.link.number',
            { title: 'Read these samples', click: () => readSamples(site, `${kind}.${key}`) },
            percent(share.value),
          ),
          bar(share, false),
          label,
        ),
      ),
    )
  );
}

/**
 * @param {Count} count
 * @param {number} site
 * @param {string} kind
 */
function neighbourList(count, site, kind) {
  const { title, rows } = RELATIONS[kind];
  const parts = rows(count, site).map(({ site: key, share }) => ({
    key,
    share,
    tone: toneOf(data.sites[key]),
    label: siteLink(key),
  }));
  return partList(site, kind, title, parts);
}

/**
 * @param {Count} count
 * @param {number} site
 */
function libraryCallList(count, site) {
  const parts = libraryCallsOf(site).map(({ name, paths, isInner }, key) => ({
    key,
    share: count.shareOf(count.tracesOn(paths)),
    tone: 'library',
    label: el('span.clip', { title: name }, isInner ? `of which ${name}` : name),
  }));
  return partList(site, 'call', 'Spent in', parts);
}

/**
 * @param {Count} count
 * @param {number?} chosen Null to read samples of no site in particular.
 * @returns {Child[]}
 */
function detailPanel(count, chosen) {
  const close = el('button.quiet', { 'aria-label': 'Close', title: 'Close (Esc)', click: closeDetail }, '✕');
  if (chosen === null)
    return [el('header', {}, el('h2', {}, 'Samples'), close), el('section', {}, sampleReader(count, null))];

  const site = data.sites[chosen];
  const where = site.file === null ? site.place : `${site.place} · ${site.module}`;
  const inFull = [
    site.fullName !== site.name && site.fullName,
    site.file !== null && data.files[site.file].path,
  ].filter(Boolean);
  const header = el(
    'header',
    {},
    el('h2', {}, site.name),
    close,
    el('p.faint', {}, where),
    inFull.length > 0 &&
      el(
        'details.faint',
        {},
        el('summary', {}, 'In full'),
        inFull.map((text) => el('p', {}, el('code', {}, text))),
      ),
  );
  const row = count.rowOf.get(chosen);
  if (!row)
    return [
      header,
      el('p.empty', {}, 'This site is on none of the counted samples.'),
      el('section', {}, sourceListing(count, site)),
    ];

  const relations = site.paths ? ['owner', 'member'] : ['caller', 'callee'];
  const showsSamples = state.panel === 'samples';
  return [
    header,
    figures(count, row),
    rankChart(count, row),
    el(
      'nav.tabs',
      {},
      tab(site.paths ? 'Sites' : 'Source and calls', !showsSamples, () =>
        go({ panel: '', via: '', sample: '' }),
      ),
      tab('Samples', showsSamples, () => readSamples(chosen)),
    ),
    el(
      'section',
      {},
      showsSamples
        ? sampleReader(count, chosen)
        : [
            ...(site.paths ? [] : sourceListing(count, site)),
            libraryCallList(count, chosen),
            relations.map((kind) => neighbourList(count, chosen, kind)),
          ].flat(),
    ),
  ];
}

function closeDetail() {
  go({ site: 'none', panel: '', sample: '', via: '' });
}
