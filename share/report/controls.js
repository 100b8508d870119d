// The filters, and the lines that say what is counted.

/**
 * @param {'thread' | 'rank' | 'state'} key
 * @param {string[][]} choices Each is a value and its label.
 */
function setUpMenu(key, choices) {
  for (const [value, label] of choices) byId(key).append(el('option', { value }, label));
  byId(key).hidden = key !== 'state' && choices.length < 2;
  byId(key).onchange = () => go({ [key]: byId(key).value });
}

function toggleOwnCode() {
  go({ mine: state.mine ? '' : '1', zoom: '' });
}

/**
 * The theme is the reader's own, so it is in neither the link nor the history.
 * @param {string} [theme] Without one, the last that was chosen.
 */
function setTheme(theme) {
  try {
    if (theme) localStorage.setItem('stackshot-theme', theme);
    theme ??= localStorage.getItem('stackshot-theme') ?? '';
  } catch {
    // A site that shows the page in a sandbox gives it no storage.
  }
  document.documentElement.dataset.theme = theme ?? '';
}

function toggleTheme() {
  const { theme } = document.documentElement.dataset;
  const isDark = theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  setTheme(isDark ? 'light' : 'dark');
  render();
}

/** Each search is one step of the history, however many keys it took. */
function setUpSearch() {
  let typed = '';
  byId('text').onfocus = () => (typed = '');
  byId('text').oninput = () => {
    const continues = typed !== '' && typed === state.text && byId('text').value !== '';
    typed = byId('text').value;
    go({ text: typed }, continues);
  };
}

function showHelp() {
  document.querySelector('dialog')?.showModal();
}

function setUpControls() {
  const threads = [...new Set(allSamples.map((sample) => data.threads[sample.thread]))];
  const pools = [...groupBy(threads, (thread) => [thread.name])].filter(
    ([name, pool]) => name && pool.length > 1,
  );
  setUpMenu('thread', [
    ...pools.map(([name, pool]) => [name, `${name} (all ${pool.length})`]),
    ...new Map(threads.map((thread) => [String(thread.tid), thread.label])),
  ]);
  const ranks = [...new Set(allSamples.flatMap(rankOf))].sort((a, b) => a - b);
  setUpMenu(
    'rank',
    ranks.map((rank) => [String(rank), `Rank ${rank}`]),
  );
  if (data.job?.isThinned) byId('rank').children[0].textContent = `These ${ranks.length} ranks`;
  const states = data.states.filter(
    (name) => name !== 'stopped' || allSamples.some((sample) => sample.state === name),
  );
  setUpMenu(
    'state',
    states.map((name) => [name, name[0].toUpperCase() + name.slice(1)]),
  );

  setUpSearch();
  setUpInterval();
  setTheme();
  byId('mine').onchange = toggleOwnCode;
  byId('idle').onchange = () => go({ idle: state.idle ? '' : '1' });
  /** @type {HTMLElement} */ (byId('idle').parentElement).hidden = data.idle || threads.length < 2;
  byId('thread-time').onchange = () => go({ 'thread-time': state['thread-time'] ? '' : '1' });
  /** @type {HTMLElement} */ (byId('thread-time').parentElement).hidden = !data.screens[0].isParallel;
  byId('theme').onclick = toggleTheme;
  byId('show-help').onclick = showHelp;
  byId('facts').textContent = data.facts.join(' · ');
  addEventListener('keydown', onKey);
}

function showFilters() {
  for (const key of /** @type {const} */ (['text', 'thread', 'rank', 'state'])) {
    if (byId(key).value !== state[key]) byId(key).value = state[key];
  }
  byId('mine').checked = !!state.mine;
  byId('idle').checked = !!state.idle;
  byId('thread-time').checked = !!state['thread-time'];
  showInterval();
}

/**
 * The screen's own, with their stacks counted again.
 * @param {Count} count
 */
function warningsOf(count) {
  const counted = new Set(count.counted);
  const { instants } = count.evidenceIn(count.counted);
  return [
    instants > 0 &&
      instants < data.fewInstants &&
      `The evidence is thin: only ${plural(instants, 'instant')}. Trust the intervals, or take ${data.fewInstants} or more.`,
    count.allIdle && !count.screen.allIdle && 'Every thread is idle, as in a hang, so all are counted.',
    ...count.screen.warnings.map(({ text, isCommand, set }) => {
      if (set === null) return isCommand ? el('code', {}, text) : text;
      const stacks = samplesOfSet(set).filter((sample) => counted.has(sample)).length;
      return stacks > 0 && text.replace(/^\d+ stacks?/, plural(stacks, 'stack'));
    }),
  ].filter(Boolean);
}

/** @param {Count} count */
function workText(count) {
  const seconds = count.secondsOf(count.counted);
  if (!count.screen.isParallel || seconds === 0) return '';
  const samples = [...count.passing];
  const working = samples.reduce((total, sample) => total + sample.working, 0) / seconds;
  const waiting = weightOf(samples.filter(({ waits }) => waits)) / seconds;
  return `; on average ${working.toFixed(1)} worked${waiting < 0.05 ? '' : ` and ${waiting.toFixed(1)} waited for others`}`;
}

/**
 * @param {Count} count
 * @returns {Child[]}
 */
function statusLine(count) {
  const threads = new Set(count.counted.map((sample) => sample.thread)).size;
  const found = () => count.shareOf(count.tracesOf(foundSamples(count)));
  const warnings = warningsOf(count);
  const isFiltered = Object.keys(NO_FILTERS).some((key) => state[/** @type {keyof State} */ (key)]);
  return [
    el(
      'span',
      {},
      el('b', { id: 'counted' }, plural(count.counted.length, 'sample')),
      ` of ${plural(threads, 'thread')} counted`,
      count.idle.size > 0 && `, ${plural(count.idle.size, 'idle thread')} left out`,
      workText(count),
      count.matched.size < count.counted.length &&
        `; ${percent(weightOf(count.traces) / count.secondsOf(count.counted))} in focus`,
      isSearching() &&
        el('span', {}, '; the search is on ', el('b', { id: 'found' }, percent(found().value))),
    ),
    data.options && el('code', {}, data.options),
    (state.from || state.to) &&
      el(
        'button.chip',
        { click: () => go({ from: '', to: '' }) },
        `✕ ${state.from || 0} s to ${state.to ? `${state.to} s` : 'the end'}`,
      ),
    isFiltered && el('button.chip', { id: 'clear', click: () => go(NO_FILTERS) }, 'Clear filters'),
    partNotice(),
    warnings.length > 0 &&
      el(
        'div.warning',
        { id: 'warnings', tabindex: 0 },
        warnings.map((warning) => el('p', {}, warning)),
      ),
  ];
}
