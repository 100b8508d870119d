// One whole stack at a time, with the source at each level.

const MOST_LEVELS_AT_ONCE = 300;

/**
 * With no site chosen: those of a finding, of a row of waits, or of the open sample's thread.
 * @param {Count} count
 * @param {string} kind
 * @param {string} key
 */
function looseSamples(count, kind, key) {
  if (kind === 'finding') return evidenceOf(count, +key);
  if (kind === 'wait')
    return count.listed
      .filter((sample) => sample.waits && waitKeyOf(sample) === key)
      .sort((a, b) => a.order - b.order);
  const thread = sampleWithId.get(+state.sample)?.thread;
  return count.listed.filter((sample) => sample.thread === thread);
}

/**
 * The samples behind the number that was chosen, and what sets them apart from the site's others. All pass
 * the filters.
 * @param {Count} count
 * @param {number?} site
 * @returns {{samples: Sample[], restriction: string}}
 */
function samplesToRead(count, site) {
  const [kind] = state.via.split('.');
  const key = state.via.slice(kind.length + 1);
  if (site === null) return { samples: looseSamples(count, kind, key), restriction: '' };
  if (kind === 'finding') return { samples: evidenceOf(count, +key), restriction: 'the finding’s' };
  const { by, file, line } = data.sites[site];
  /** @type {(tracesOf: (tally: Tally) => Trace[] | undefined) => Trace[]} Those that wait, where none works. */
  const either = (tracesOf) => [count, count.waiting].map(tracesOf).find((some) => some?.length) ?? [];
  let traces = either((tally) => tally.rowOf(site).traces);
  let restriction = '';
  if (Object.hasOwn(RELATIONS, kind) && data.sites[+key]) {
    const { title, rows } = RELATIONS[kind];
    traces = either((tally) => rows(tally, site).find((row) => row.site === +key)?.traces);
    restriction = `${title.toLowerCase()} ${labelOf(data.sites[+key])}`;
  } else if (kind === 'part') {
    const row = count.screenRowOf(site);
    const parts = (row ? notesOf(count, row) : []).flatMap((note) =>
      note.parts.filter(({ name }) => `${note.lead}.${name}` === key),
    );
    traces = parts[0]?.traces ?? [];
    restriction = key.replace('.', ' ').trim();
  } else if (kind === 'line' && file !== null) {
    traces = count.linesOf(file).get(line) ?? [];
  } else if (kind === 'innermost' && by in data.siteOfFrame) {
    traces = innermostOf(count.rowOf(site).traces, site);
    restriction = 'innermost here';
  } else if (kind === 'waiting') {
    traces = count.waiting.rowOf(site).traces;
    restriction = 'waiting';
  } else if (kind === 'rank') {
    traces = [count, count.waiting].flatMap((tally) => tally.rowOf(site).traces);
  }
  let samples = [...new Set(samplesIn(traces))];
  if (kind === 'blocked' || kind === 'rank') {
    samples = samples.filter((sample) =>
      kind === 'rank' ? rankOf(sample)[0] === +key : sample.state === kind,
    );
    restriction = state.via.replace('.', ' ');
  }
  const typical = data.whole.rows[site]?.typical ?? [];
  const places = new Map(typical.map((id, index) => [id, index - typical.length]));
  /** @param {Sample} sample */
  const placeOf = ({ id, order }) => places.get(id) ?? order;
  return { samples: samples.sort((a, b) => placeOf(a) - placeOf(b)), restriction };
}

/**
 * A stack as single levels and folded runs of them. The chosen site is not left inside a run.
 * @param {number} path
 * @param {number} keep A level, or -1.
 * @returns {Path['runs']}
 */
function entriesOf(path, keep) {
  /** @type {Path['runs']} */
  const entries = [];
  let next = 0;
  /** @param {number} end */
  const showUpTo = (end) => {
    while (next < end) entries.push([next++, 1, '']);
  };
  for (const [first, size, noun] of data.unfolded ? [] : data.paths[path].runs) {
    const end = first + size;
    for (const [from, to] of keep >= first && keep < end
      ? [
          [first, keep],
          [keep + 1, end],
        ]
      : [[first, end]]) {
      if (to - from < 2) continue;
      showUpTo(from);
      entries.push([from, to - from, noun]);
      next = to;
    }
  }
  showUpTo(sitesOn(path, 'site').length);
  return entries;
}

/**
 * @param {Sample} sample
 * @param {number?} chosen
 */
function stackList({ path, values, id }, chosen) {
  const by = chosen !== null && data.sites[chosen].by in data.siteOfFrame ? data.sites[chosen].by : 'site';
  const marked = sitesOn(path, by).map((site) => site === chosen);
  const sites = sitesOn(path, by === 'address' ? by : 'site');
  const frames = framesOn(path);
  /** @param {number} level */
  const item = (level) => {
    const site = data.sites[sites[level]];
    const link = siteLink(sites[level]);
    const note = data.frameNotes[frames[level]];
    if (note) link.children[0].append(el('span.place', {}, note));
    const given = values !== null && data.arguments[values][level];
    return el(
      `li.${toneOf(site)}.${marked[level] ? 'here' : ''}`,
      {},
      data.paths[path].joins.includes(level) &&
        el('span.join', {}, 'Asked for by another thread or process:'),
      link,
      sourceOf(site) && el('code.clip', { title: sourceOf(site) }, sourceOf(site)),
      given && el('code.values', {}, given),
    );
  };
  /** @type {(entry: Path['runs'][0]) => HTMLElement} */
  const draw = ([first, size, noun]) => {
    if (!noun) return item(first);
    const unfold = () => {
      const shown = Math.min(size, MOST_LEVELS_AT_ONCE);
      const items = Array.from({ length: shown }, (_, index) => item(first + index));
      entry.replaceWith(...items, ...(shown < size ? [draw([first + shown, size - shown, noun])] : []));
      items[0].querySelector('button')?.focus();
    };
    const entry = el('li', {}, el('button.link.fold', { click: unfold }, `⋯ ${plural(size, noun)}`));
    return entry;
  };
  return shortList(
    'ol.stack',
    `stack ${id}`,
    entriesOf(path, marked.indexOf(true)),
    MOST_LEVELS_AT_ONCE,
    draw,
  );
}

/**
 * @param {Sample} sample
 * @param {number?} chosen
 * @returns {Child[]}
 */
function wholeSample(sample, chosen) {
  const path = data.paths[sample.path];
  return [
    el(
      'p.sample-facts',
      {},
      el(`span.key.${sample.state}`, {}, sample.doing),
      el(
        'span.faint',
        {},
        ` · sample ${data.sampleIds[sample.id - 1] ?? sample.id} · ${sample.time.toFixed(3)} s · ${data.threads[sample.thread].label} · innermost first`,
      ),
    ),
    sample.wantsLock && sample.holder === null && el('p.faint.no-holder', {}, `${UNKNOWN_HOLDER}.`),
    stackList(sample, chosen),
    path.end !== 'complete' && el('p.warning', {}, `This stack is ${path.end}: ${path.reason}`),
  ];
}

/**
 * @param {Count} count
 * @param {number?} site
 * @returns {Child[]}
 */
function sampleReader(count, site) {
  const { samples, restriction } = samplesToRead(count, site);
  const chip = restriction && el('button.chip.clip', { click: () => go({ via: '' }) }, `✕ ${restriction}`);
  if (samples.length === 0)
    return [el('div.controls.stepper', {}, chip), el('p.empty', {}, 'No such sample passes the filters.')];
  const index = Math.max(
    0,
    samples.findIndex((sample) => String(sample.id) === state.sample),
  );
  const sample = samples[index];
  const holder = sample.holder !== null && sampleWithId.get(sample.holder);
  /** @type {(id: string, label: string, step: number) => HTMLElement} */
  const stepButton = (id, label, step) =>
    el(
      'button',
      {
        id,
        'aria-disabled': !samples[index + step], // One that is truly disabled would drop the focus.
        click: () => samples[index + step] && go({ sample: String(samples[index + step].id) }, true),
      },
      label,
    );
  return [
    el(
      'div.controls.stepper',
      {},
      stepButton('previous', '‹ Previous', -1),
      stepButton('next', 'Next ›', 1),
      el('span.number', { id: 'position' }, `${index + 1} of ${samples.length}`),
      chip,
    ),
    ...wholeSample(sample, site),
    holder && el('div.holder', {}, el('h3', {}, 'The thread that it waits for'), wholeSample(holder, null)),
  ];
}
