// All that the reader has chosen. It lives in the URL's fragment, so that a link or a reload shows the same.

const EMPTY_STATE = {
  view: '',
  site: '',
  panel: '',
  sample: '',
  via: '',
  zoom: '',
  all: '',
  theme: '',
  text: '',
  mine: '',
  thread: '',
  rank: '',
  state: '',
  from: '',
  to: '',
  idle: '',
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
  return found;
}

/** @param {State} chosen */
function fragmentOf(chosen) {
  return `#${new URLSearchParams(Object.entries(chosen).filter(([, value]) => value !== ''))}`;
}

let state = stateInUrl();

/**
 * @param {Partial<State>} changes
 * @param {boolean} [isSmallStep] Leaves no entry for the Back button.
 */
function go(changes, isSmallStep = false) {
  state = { ...state, ...changes };
  if (isSmallStep) location.replace(fragmentOf(state));
  else location.hash = fragmentOf(state);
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

addEventListener('hashchange', () => {
  if (fragmentOf(stateInUrl()) === fragmentOf(state)) return;
  state = stateInUrl();
  render();
});
