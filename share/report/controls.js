// The filters, the line that says what is counted, and the keyboard.

const NO_FILTERS = { text: '', mine: '', thread: '', rank: '', state: '', from: '', to: '', idle: '' };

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

function toggleTheme() {
  const isDark = state.theme ? state.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  go({ theme: isDark ? 'light' : 'dark' }, true);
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
  const states = data.states.filter(
    (name) => name !== 'stopped' || allSamples.some((sample) => sample.state === name),
  );
  setUpMenu(
    'state',
    states.map((name) => [name, name[0].toUpperCase() + name.slice(1)]),
  );

  byId('text').oninput = () => go({ text: byId('text').value }, true);
  byId('mine').onchange = toggleOwnCode;
  byId('idle').onchange = () => go({ idle: state.idle ? '' : '1' });
  /** @type {HTMLElement} */ (byId('idle').parentElement).hidden = data.idle || threads.length < 2;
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
}

/**
 * @param {Count} count
 * @returns {Child[]}
 */
function statusLine(count) {
  const threads = new Set(count.counted.map((sample) => sample.thread)).size;
  const found = () =>
    count.shareOf(
      count.traces.filter(({ sites }) => sites.some((site) => holdsText(data.sites[site], state.text))),
    );
  const { instants } = count.evidence;
  const isThin = instants > 0 && instants < data.fewInstants;
  const warnings = [
    ...(isThin ? [`The evidence is thin: only ${plural(instants, 'instant')}.`] : []),
    ...data.warnings,
  ];
  const isFiltered = Object.keys(NO_FILTERS).some((key) => state[/** @type {keyof State} */ (key)]);
  return [
    el(
      'span',
      {},
      el('b', { id: 'counted' }, plural(count.counted.length, 'sample')),
      ` of ${plural(threads, 'thread')} counted`,
      count.idle.size > 0 && `, ${plural(count.idle.size, 'idle thread')} left out`,
      count.matched.length < count.counted.length &&
        `; ${percent(weightOf(count.matched) / weightOf(count.counted))} in focus`,
      state.text && el('span', {}, '; the search is on ', el('b', { id: 'found' }, percent(found().value))),
    ),
    data.options && el('code', {}, data.options),
    (state.from || state.to) &&
      el(
        'button.chip',
        { click: () => go({ from: '', to: '' }) },
        `✕ ${state.from || 0} s to ${state.to ? `${state.to} s` : 'the end'}`,
      ),
    isFiltered && el('button.chip', { id: 'clear', click: () => go(NO_FILTERS) }, 'Clear filters'),
    warnings.length > 0 &&
      el(
        'div.warning',
        {},
        warnings.map((warning) => el('p', {}, warning)),
      ),
  ];
}

/** @param {number} step */
function moveInRanking(step) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('.row')]);
  const focused = rows.findIndex((row) => row === document.activeElement);
  const next = rows[(focused >= 0 ? focused : rows.findIndex((row) => row.ariaCurrent === 'true')) + step];
  next?.focus();
  if (!phone.matches) next?.click();
}

/** @param {string} button */
function stepThroughSamples(button) {
  if (byId(button)) byId(button).click();
  else if (!byId('detail').hidden) go({ panel: 'samples' });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
  if (target.matches('select, input:not([type="checkbox"])')) {
    if (event.key === 'Escape' || (event.key === 'Enter' && target.id === 'text')) target.blur();
    return;
  }
  /** @type {Record<string, () => void>} */
  const actions = {
    ...Object.fromEntries(VIEWS.map(({ id }, index) => [index + 1, () => go({ view: id })])),
    ...(document.querySelector('.row') &&
      !target.closest('#detail') && { ArrowDown: () => moveInRanking(1), ArrowUp: () => moveInRanking(-1) }),
    j: () => moveInRanking(1),
    k: () => moveInRanking(-1),
    n: () => stepThroughSamples('next'),
    p: () => stepThroughSamples('previous'),
    o: toggleOwnCode,
    t: toggleTheme,
    '/': () => byId('text').focus(),
    '?': showHelp,
    Escape: () => (byId('detail').hidden ? go({ zoom: '' }) : closeDetail()),
  };
  if (!Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}
