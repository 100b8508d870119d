// Draws the whole page from the state.

/** @type {{id: string, label: string, draw: (count: Count, chosen: number?) => Child[]}[]} */
const VIEWS = [
  { id: '', label: 'Ranking', draw: rankingView },
  { id: 'flame', label: 'Flame graph', draw: flameView },
  { id: 'graph', label: 'Call graph', draw: graphView },
  { id: 'timeline', label: 'Timeline', draw: timelineView },
  ...(data.job ? [{ id: 'job', label: 'Whole job', draw: jobView }] : []),
];

/** @type {Map<string, Count>} The last few, by their filters. */
const latestCounts = new Map();

/** @param {string} text What is searched for. */
function countWith(text) {
  const { thread, rank, from, to, idle } = state;
  const key = JSON.stringify([text.trim(), thread, rank, state.state, from, to, idle, state['thread-time']]);
  if (latestCounts.size > 3) latestCounts.clear();
  const count = latestCounts.get(key) ?? new Count({ ...state, text });
  latestCounts.set(key, count);
  return count;
}

/** A search narrows the ranking. The pictures keep all, and mark what it finds. */
function currentCount() {
  return countWith(VIEWS.some(({ id }) => id && id === state.view) ? '' : state.text);
}

/**
 * Until the reader chooses, a wide window shows the ranking's first site beside it.
 * @param {Count} count
 */
function chosenSite(count) {
  if (state.view === 'job') return null;
  if (/^\d+$/.test(state.site) && data.sites[+state.site]) return +state.site;
  return state.site || state.view || phone.matches ? null : firstSite(count);
}

/**
 * @param {Count} count
 * @param {number?} chosen
 */
function drawPanel(count, chosen) {
  const detail = byId('detail');
  detail.hidden = state.view === 'job' || (chosen === null && !state.sample);
  fillWith(detail, detail.hidden ? [] : detailPanel(count, chosen));
  const line = /** @type {HTMLElement?} */ (detail.querySelector('.line.here'));
  byId('source')?.scrollTo(0, (line?.offsetTop ?? 0) - 130);
}

function render() {
  const count = currentCount();
  const chosen = chosenSite(count);
  const view = VIEWS.find(({ id }) => id === state.view) ?? VIEWS[0];
  const isEmpty =
    view.id === 'timeline'
      ? count.ofChosenThreads.length === 0
      : view.id !== 'job' && (view.id ? count.matched.size : count.passing.length) === 0;
  const topics = {
    pane: [view.id, state.zoom, state.root, state.by, state.all, state.text].join(),
    detail: [chosen, state.panel, state.via].join(),
  };
  keepingPlace(topics, () => {
    document.body.dataset.view = view.id;
    showFilters();
    fillWith(
      byId('views'),
      VIEWS.map((each) => tab(each.label, each === view, () => go({ view: each.id }))),
    );
    fillWith(byId('status'), statusLine(count));
    drawPanel(count, chosen);
    fillWith(
      byId('view'),
      isEmpty ? [el('p.empty', {}, 'There is no sample to count here.')] : view.draw(count, chosen),
    );
  });
  placeGraph(count);
  revealFoundFrame();
}

// Only that view has the figures of the whole, so it comes first. No other view has an address with no fragment.
if (data.job?.isThinned && !location.href.includes('#')) remember({ view: 'job' }, true);
setUpControls();
render();
revealChosenRow();
phone.addEventListener('change', render);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', render);
