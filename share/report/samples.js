// One whole stack at a time, with the source at each level.

const MOST_LEVELS_AT_ONCE = 300;

/**
 * The samples behind the number that was chosen, and what sets them apart from the site's others.
 * @param {Count} count
 * @param {number?} site
 * @returns {{samples: Sample[], restriction: string}}
 */
function samplesToRead(count, site) {
  const [kind, ...numbers] = state.via.split('.');
  const [first, second] = numbers.map(Number);
  if (site === null) {
    const wait = kind === 'wait' && waitRows(count).find(({ key }) => key === first);
    if (wait) return { samples: wait.samples.toSorted((a, b) => a.order - b.order), restriction: '' };
    const thread = sampleWithId.get(+state.sample)?.thread;
    return { samples: allSamples.filter((sample) => sample.thread === thread), restriction: '' };
  }
  const { by, file, line } = data.sites[site];
  const shown = count.screenRowOf(site);
  const part = kind === 'part' && shown?.notes[first]?.parts[second];
  let { traces } = count.rowOf(site);
  let restriction = '';
  if (Object.hasOwn(RELATIONS, kind) && data.sites[first]) {
    const { title, rows } = RELATIONS[kind];
    traces = rows(count, site).find((row) => row.site === first)?.traces ?? [];
    restriction = `${title.toLowerCase()} ${labelOf(data.sites[first])}`;
  } else if (part) {
    traces = count.tracesOfSet(part.set);
    restriction = `${shown.notes[first].lead} ${part.name}`.trim();
  } else if (kind === 'line' && file !== null) {
    traces = count.linesOf(file).get(line) ?? [];
  } else if (kind === 'innermost' && by in data.siteOfFrame) {
    traces = innermostOf(traces, site);
    restriction = 'innermost here';
  }
  let samples = samplesIn(traces);
  if (kind === 'blocked' || kind === 'rank') {
    samples = samples.filter((sample) =>
      kind === 'rank' ? rankOf(sample)[0] === first : sample.state === kind,
    );
    restriction = state.via.replace('.', ' ');
  }
  const typical = shown?.typical ?? [];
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
      level === data.paths[path].joinedAt &&
        el('span.faint', {}, 'Joined to the thread that started this parallel region'),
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
    return [el('div.controls.stepper', {}, chip), el('p.empty', {}, 'There is no such sample.')];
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
