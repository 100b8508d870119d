// All that the reader has chosen. It lives in the URL's fragment, so that a link or a reload shows the same.

const NO_FILTERS = {
  text: '',
  mine: '',
  thread: '',
  rank: '',
  state: '',
  from: '',
  to: '',
  idle: '',
  'thread-time': '',
};

const EMPTY_STATE = {
  view: '',
  by: '',
  site: '',
  panel: '',
  sample: '',
  via: '',
  zoom: '',
  root: '',
  all: '',
  levels: '',
  ...NO_FILTERS,
};

/** @typedef {typeof EMPTY_STATE} State */

function stateInUrl() {
  const given = [...new URLSearchParams(location.hash.slice(1))].filter(([key]) =>
    Object.hasOwn(EMPTY_STATE, key),
  );
  /** @type {State} */
  const found = { ...EMPTY_STATE, ...Object.fromEntries(given) };
  for (const end of /** @type {const} */ (['from', 'to'])) {
    if (!Number.isFinite(+found[end])) found[end] = '';
  }
  if (!data.rankings.includes(found.by)) found.by = '';
  return found;
}

/** @param {State} chosen */
function fragmentOf(chosen) {
  return `#${new URLSearchParams(Object.entries(chosen).filter(([, value]) => value !== ''))}`;
}

let state = stateInUrl();

/** What is ranked. */
function rankedBy() {
  return state.by || data.by;
}

/**
 * Changes the state, and draws nothing.
 * @param {Partial<State>} changes
 * @param {boolean} [isSmallStep] Leaves no entry for the Back button.
 */
function remember(changes, isSmallStep = false) {
  const before = fragmentOf(state);
  state = { ...state, ...changes };
  if (fragmentOf(state) === before) return;
  if (isSmallStep) location.replace(fragmentOf(state));
  else location.hash = fragmentOf(state);
}

/** @type {typeof remember} */
function go(changes, isSmallStep) {
  remember(changes, isSmallStep);
  render();
}

/** @param {number} site */
function choose(site) {
  go({ site: String(site), sample: '', via: '' });
}

/**
 * Opens the samples behind one of a site's numbers.
 * @param {number} site
 * @param {string} [via] Which of the site's samples: see samplesToRead.
 */
function readSamples(site, via = '') {
  go({ site: String(site), panel: 'samples', sample: '', via });
}

/** @param {number} id */
function readSample(id) {
  go({ site: 'none', via: '', sample: String(id) });
}

addEventListener('hashchange', () => {
  if (fragmentOf(stateInUrl()) === fragmentOf(state)) return;
  state = stateInUrl();
  render();
  revealChosenRow();
});
