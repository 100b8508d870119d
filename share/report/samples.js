// One whole stack at a time, with the source at each level.

/**
 * The samples behind the number that was chosen, and what sets them apart from the site's others.
 * @param {Count} count
 * @param {number?} site
 * @returns {{samples: Sample[], restriction: string}}
 */
function samplesToRead(count, site) {
  if (site === null) {
    const thread = allSamples.find((sample) => String(sample.id) === state.sample)?.thread;
    return { samples: allSamples.filter((sample) => sample.thread === thread), restriction: '' };
  }
  const [kind, argument] = state.via.split('.');
  const { file, line } = data.sites[site];
  let traces = count.rowOf.get(site)?.traces ?? [];
  let restriction = '';
  if (Object.hasOwn(RELATIONS, kind) && data.sites[+argument]) {
    const { title, rows } = RELATIONS[kind];
    traces = rows(count, site).find((row) => row.site === +argument)?.traces ?? [];
    restriction = `${title.toLowerCase()} ${labelOf(data.sites[+argument])}`;
  } else if (kind === 'call' && libraryCallsOf(site)[+argument]) {
    const { name, paths } = libraryCallsOf(site)[+argument];
    traces = count.tracesOn(paths);
    restriction = `spent in ${name}`;
  } else if (kind === 'line' && file !== null) {
    traces = count.linesOf(file).get(line) ?? [];
  } else if (kind === 'innermost') {
    traces = traces.filter((trace) => trace.sites[0] === site);
    restriction = 'innermost here';
  }
  let samples = traces.flatMap((trace) => trace.samples).sort((a, b) => a.id - b.id);
  if (kind === 'blocked' || kind === 'rank') {
    samples = samples.filter((sample) =>
      kind === 'rank' ? rankOf(sample)[0] === +argument : sample.state === kind,
    );
    restriction = state.via.replace('.', ' ');
  }
  return { samples, restriction };
}

/**
 * How many levels from `start` can be folded, and as what: the rest of a recursion, or the middle of a run
 * of library frames.
 * @param {Path} path
 * @param {number} start
 * @param {number?} chosen
 */
function foldAt({ sites, joinedAt }, start, chosen) {
  const limit = joinedAt !== null && start <= joinedAt ? joinedAt : sites.length;
  for (let period = 1; period <= Math.min(8, start); period++) {
    let end = start;
    while (end < limit && sites[end] === sites[end - period]) end++;
    if (end - start >= 2 * period + 1) return { size: end - start, noun: 'more recursive frame' };
  }
  /** @param {number} level */
  const isPlain = (level) =>
    level >= 0 && level < limit && !data.sites[sites[level]].mine && sites[level] !== chosen;
  let end = start;
  while (isPlain(start - 1) && isPlain(end) && isPlain(end + 1)) end++;
  const hasOwnCode = sites.some((site) => data.sites[site].mine);
  return end - start >= 3 && hasOwnCode ? { size: end - start, noun: 'library frame' } : null;
}

/**
 * @param {Path} path
 * @param {number?} chosen
 */
function stackList(path, chosen) {
  const inlined = new Set(path.inlined);
  /** @param {number} level */
  const item = (level) => {
    const site = data.sites[path.sites[level]];
    const link = siteLink(path.sites[level]);
    if (inlined.has(level)) link.children[0].append(el('span.place', {}, 'inlined'));
    return el(
      `li.${toneOf(site)}.${path.sites[level] === chosen ? 'here' : ''}`,
      {},
      link,
      data.by !== 'function' && sourceOf(site) && el('code.clip', { title: sourceOf(site) }, sourceOf(site)),
    );
  };
  const list = el('ol.stack');
  for (let level = 0; level < path.sites.length;) {
    if (level === path.joinedAt)
      list.append(el('li.faint', {}, 'Joined to the thread that started this parallel region'));
    const fold = data.unfolded ? null : foldAt(path, level, chosen);
    const levels = Array.from({ length: fold?.size ?? 1 }, (_, index) => level + index);
    const unfold = () => entry.replaceWith(...levels.map(item));
    /** @type {HTMLElement} */
    const entry = fold
      ? el('li', {}, el('button.link.fold', { click: unfold }, `⋯ ${plural(fold.size, fold.noun)}`))
      : item(level);
    list.append(entry);
    level += levels.length;
  }
  return list;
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
  const path = data.paths[sample.path];
  /** @type {(id: string, label: string, step: number) => HTMLElement} */
  const stepButton = (id, label, step) =>
    el(
      'button',
      {
        id,
        'data-focus': id,
        disabled: !samples[index + step],
        click: () => go({ sample: String(samples[index + step].id) }, true),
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
    el(
      'p',
      { id: 'sample-facts' },
      el(
        `span.key.${sample.state}`,
        {},
        sample.syscall ? `${sample.state} in ${sample.syscall}` : sample.state,
      ),
      el(
        'span.faint',
        {},
        ` · sample ${sample.id} · ${sample.time.toFixed(3)} s · ${data.threads[sample.thread].label} · innermost first`,
      ),
    ),
    stackList(path, site),
    path.end !== 'complete' && el('p.warning', {}, `This stack is ${path.end}: ${path.reason}`),
  ];
}
