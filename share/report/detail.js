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
  const { by } = data.sites[site];
  const innermost = by in data.siteOfFrame && count.shareOf(innermostOf(traces, site));
  const blocked = count.shareOf(
    count.tracesOf(samplesIn(traces).filter((sample) => sample.state === 'blocked')),
  );
  const waiters = count.waitersOf(traces);
  const waiting = count.threadsOn(count.waiting.rowOf(site).traces);
  const speedup = speedupText(count, site, share);
  return el(
    'div.figures',
    {},
    figure(percent(share.value), `${count.measure} (${intervalText(share)})`, ''),
    waiting > 0 && figure(waiting.toFixed(1), 'threads wait here', 'waiting'),
    figure(share.hits.toLocaleString('en'), share.hits === 1 ? 'sample' : 'samples', ''),
    innermost && figure(percent(innermost.value), 'innermost', 'innermost'),
    figure(percent(blocked.value), 'blocked', 'blocked'),
    waiters >= 0.05 && figure(waiters.toFixed(1), 'threads kept waiting', ''),
    speedup && figure(speedup, 'speed if gone', ''),
  );
}

/**
 * @param {Trace[]} traces
 * @param {number} site
 */
function innermostOf(traces, site) {
  return traces.filter(({ path }) => sitesOn(path, data.sites[site].by)[0] === site);
}

/**
 * 1/(1-f), where the report of the whole run says that it holds.
 * @param {Count} count
 * @param {number} site
 * @param {Share} share
 */
function speedupText(count, site, { value }) {
  if (!count.isWholeRun || !data.whole.rows[site]?.hasSpeedup || value >= 1) return '';
  return value > 0.95 ? '>20×' : `${(1 / (1 - value)).toFixed(value < 0.09 ? 2 : 1)}×`;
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
  const waiting = samplesIn(count.waiting.rowOf(row.site).traces);
  const spread = count.spread([...new Set([...samplesIn(row.traces), ...waiting])]);
  return (
    spread &&
    el(
      'div.spread',
      {},
      el(
        `div.ranks.${toneOf(data.sites[row.site])}`,
        {},
        rankBars(binsOf(spread.shares), (rank) => readSamples(row.site, `rank.${rank}`), {
          isNumbered: spread.shares.length <= MOST_NUMBERED_RANKS,
        }),
      ),
      el(
        'p.faint',
        {},
        `Over ${spread.shares.length} ranks${waiting.length > 0 ? ', with waiting' : ''}: ${spreadText(spread)}`,
      ),
    )
  );
}

/**
 * A function's source opens at its heaviest line.
 * @param {Count} count
 * @param {Row} row
 */
function sourceListing(count, row) {
  const site = data.sites[row.site];
  const heaviest =
    site.by === 'function' ? (members(count, row.site)[0] ?? members(count.waiting, row.site)[0]) : undefined;
  const { file: id, line: here } = heaviest ? data.sites[heaviest.site] : site;
  if (id === null) {
    const lacksLines = site.by === 'site' || site.by === 'address';
    return [
      lacksLines &&
        el(
          'p.absent',
          {},
          `${site.module} has no line information here. Build it with -g to see its source.`,
        ),
    ];
  }
  const file = data.files[id];
  if (!(here in file.lines)) return [el('p.absent', {}, 'The recording does not hold this source.')];
  const tracesByLine = count.linesOf(id);
  const waitsByLine = count.waiting.linesOf(id);
  const wholeLine = count.shareOf(tracesByLine.get(here) ?? []);
  const isShared = site.by !== 'function' && wholeLine.hits > row.share.hits;
  const numbers = Object.keys(file.lines).map(Number);
  const lines = numbers.flatMap((number, index) => {
    const share = count.shareOf(tracesByLine.get(number) ?? []);
    const waiting = count.threadsOn(waitsByLine.get(number) ?? []);
    const siteOfLine = () =>
      data.sites.findIndex((other) => other.by === 'site' && other.file === id && other.line === number);
    return [
      index > 0 &&
        numbers[index - 1] < number - 1 &&
        el('div.line.gap', {}, el('span'), waitsByLine.size > 0 && el('span'), el('span', {}, '⋮')),
      el(
        `div.line.${number === here ? 'here' : ''}`,
        {},
        share.hits === 0
          ? el('span')
          : el(
              'button.link',
              {
                title: 'Read these samples',
                style: `--share:${share.value * 100}%`,
                click: () => readSamples(siteOfLine(), 'line'),
              },
              percent(share.value),
            ),
        waitsByLine.size > 0 &&
          (waiting === 0
            ? el('span')
            : el(
                'button.link.waiting',
                {
                  title: 'Threads that wait here, on average',
                  click: () => readSamples(siteOfLine(), 'waiting'),
                },
                waiting.toFixed(1),
              )),
        el('span.faint', {}, String(number)),
        el('span', {}, file.lines[number]),
      ),
    ];
  });
  return [
    el(
      `div.source.card.${toneOf(site)}.${waitsByLine.size > 0 ? 'with-waits' : ''}`,
      { id: 'source', tabindex: 0 },
      el('div', {}, lines),
    ),
    isShared &&
      el(
        'p.shared.faint',
        {},
        `The ${percent(wholeLine.value)} beside line ${here} is for all the code that was made from it, such as ` +
          `each instance of a template. This ${site.by === 'site' ? 'function' : 'address'} has ${percent(row.share.value)}.`,
      ),
    file.newer &&
      el('p.warning', {}, 'This file is newer than the program, so these may not be the lines that ran.'),
  ];
}

/**
 * A site's samples in parts, each with a share that opens its own.
 * @param {number} site
 * @param {string} kind
 * @param {string} title
 * @param {{key: number | string, share: Share, tone: string, label: HTMLElement, waiting?: number}[]} parts
 */
function partList(site, kind, title, parts) {
  return (
    parts.length > 0 &&
    el(
      `div.${kind}s`,
      {},
      el('h3', {}, title),
      shortList('div', `${site} ${kind} ${title}`, parts, 8, ({ key, share, tone, label, waiting = 0 }) =>
        el(
          `div.neighbour.${tone}`,
          {},
          el(
            'button.link.number',
            {
              title: 'Read these samples',
              'data-focus': `${kind} ${key}`,
              click: () => readSamples(site, `${kind}.${key}`),
            },
            percent(share.value),
          ),
          bar(share, false),
          label,
          waiting > 0 && el('small.waiting', {}, `${waiting.toFixed(1)} waiting`),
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
  const working = new Map(rows(count, site).map((row) => [row.site, row.share]));
  const waiting = new Map(rows(count.waiting, site).map((row) => [row.site, row.traces]));
  const parts = [...new Set([...working.keys(), ...waiting.keys()])].map((key) => ({
    key,
    share: working.get(key) ?? count.shareOf([]),
    tone: toneOf(data.sites[key]),
    label: siteLink(key),
    waiting: count.threadsOn(waiting.get(key) ?? []),
  }));
  return partList(site, kind, title, parts);
}

/**
 * @param {Count} count
 * @param {number} site
 */
function noteLists(count, site) {
  const row = count.screenRowOf(site);
  return (row ? notesOf(count, row) : []).map((note) => {
    const parts = note.parts.map(({ name, isInner, share }) => ({
      key: `${note.lead}.${name}`,
      share,
      tone: note.kind === 'calls' ? 'library' : toneOf(data.sites[site]),
      label: el('span.part', {}, isInner ? `of which ${name}` : name),
    }));
    const title = note.lead.replace(/:$/, '') || 'Of which';
    return partList(site, 'part', title[0].toUpperCase() + title.slice(1), parts);
  });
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
  const where =
    site.file === null ? site.place !== site.name && site.place : `${site.place} · ${site.module}`;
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
  const row = count.rowOf(chosen);
  if (row.share.hits === 0 && count.waiting.rowOf(chosen).share.hits === 0) {
    const onlyDozes =
      site.by in data.siteOfFrame && count.listed.some(({ path }) => sitesOn(path, site.by).includes(chosen));
    const why = onlyDozes
      ? 'Threads here hold up nothing, so it has no share. “Idle threads” counts them.'
      : site.by
        ? 'This site is on none of the counted samples.'
        : 'This has no row under these filters.';
    return [header, el('p.empty', {}, why), el('section', {}, sourceListing(count, row))];
  }

  const showsSamples = state.panel === 'samples';
  return [
    header,
    figures(count, row),
    rankChart(count, row),
    el(
      'nav.tabs',
      {},
      tab(site.file === null ? 'Calls' : 'Source and calls', !showsSamples, () =>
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
            sourceListing(count, row),
            noteLists(count, chosen),
            ['twin', 'owner', 'caller', 'member', 'callee'].map((kind) => neighbourList(count, chosen, kind)),
          ].flat(),
    ),
  ];
}

function closeDetail() {
  go({ site: 'none', panel: '', sample: '', via: '' });
}
