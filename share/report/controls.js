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
  /** @type {HTMLElement} */ (byId('thread-time').parentElement).hidden = !new Count({ ...EMPTY_STATE })
    .isParallel;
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
 * Those of the whole run, with their stacks counted again.
 * @param {Count} count
 */
function warningsOf(count) {
  const counted = new Set(count.counted);
  const { instants } = count.evidenceIn(count.counted);
  const { fewInstants, notablePart } = data.rule;
  return [
    instants > 0 &&
      instants < fewInstants &&
      `The evidence is thin: only ${plural(instants, 'look')}, so the shares are rough. Take ${fewInstants} or more with -n.`,
    ...data.whole.warnings.map(({ text, isCommand, isDetail, set }) => {
      const isShown = !isDetail || data.unfolded;
      if (set === null) return isShown && (isCommand ? el('code', {}, text) : text);
      const stacks = samplesOfSet(set).filter((sample) => counted.has(sample)).length;
      // A filter may leave little but the stacks that were too few to mention.
      const matters = isShown || (text.includes(' cut: ') && stacks >= notablePart * counted.size);
      return stacks > 0 && matters && text.replace(/^\d+ stacks?/, plural(stacks, 'stack'));
    }),
  ].filter(Boolean);
}

/** @param {Count} count */
function workText(count) {
  if (!count.isParallel)
    return count.byWall || !data.byWall ? '' : '; shares are of thread time, which includes waiting';
  const waiting = count.threadsOn(count.waiting.tracesOf(count.waiting.counted));
  return `; on average ${count.working.toFixed(1)} worked${waiting < FEWEST_THREADS ? '' : ` and ${waiting.toFixed(1)} waited for others`}`;
}

/** @returns {Child} */
function searchText() {
  const count = countWith(state.text);
  if (count.listed.length === 0)
    return el('span', {}, '; ', el('b', { id: 'found' }, 'nothing matches'), ' the search');
  const waiting = count.threadsOn(count.waiting.traces);
  return el(
    'span',
    {},
    '; the search is on ',
    el('b', { id: 'found' }, percent(count.matchedSeconds / count.clock || 0)),
    waiting > 0 && `, and ${waiting.toFixed(1)} threads wait there`,
    waiting === 0 && count.matched.size === 0 && ', since it finds only threads that are idle',
  );
}

/**
 * @param {Count} count
 * @returns {Child[]}
 */
function statusLine(count) {
  const threads = new Set(count.counted.map((sample) => sample.thread)).size;
  const warnings = warningsOf(count);
  const isFiltered = Object.keys(NO_FILTERS).some((key) => state[/** @type {keyof State} */ (key)]);
  return [
    !state.view && findingList(count),
    el(
      'span',
      {},
      el('b', { id: 'counted' }, plural(count.counted.length, 'sample')),
      ` of ${plural(threads, 'thread')} counted`,
      count.idle.size > 0 && `, ${plural(count.idle.size, 'idle thread')} left out`,
      workText(count),
      !isSearching() &&
        count.matched.size < count.counted.length &&
        `; ${percent(count.matchedSeconds / count.clock)} in focus`,
      isSearching() && searchText(),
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
