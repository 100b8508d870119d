// Draws the whole page from the state.

/** @type {{id: string, label: string, draw: (count: Count, chosen: number?) => Child[]}[]} */
const VIEWS = [
  { id: '', label: 'Ranking', draw: rankingView },
  { id: 'flame', label: 'Flame graph', draw: flameView },
  { id: 'graph', label: 'Call graph', draw: graphView },
  { id: 'timeline', label: 'Timeline', draw: timelineView },
];

/** @type {{filters: string, count: Count}?} */
let latestCount = null;
let drawnPlace = '';

function currentCount() {
  const filters = JSON.stringify([state.thread, state.rank, state.state, state.from, state.to, state.idle]);
  if (latestCount?.filters !== filters) latestCount = { filters, count: new Count(state) };
  return latestCount.count;
}

/**
 * Until the reader chooses, a wide window shows the ranking's first site beside it.
 * @param {Count} count
 */
function chosenSite(count) {
  const site = /^\d+$/.test(state.site) && data.sites[+state.site];
  if (site && (!site.paths || countsAsExported())) return +state.site;
  if (state.site || state.view || phone.matches) return null;
  return sectionsOf(count).flatMap((section) => section.rows)[0]?.site ?? null;
}

function render() {
  const focused = document.activeElement?.getAttribute('data-focus');
  const scrolled = document.querySelector('.graph')?.scrollLeft ?? 0;
  const count = currentCount();
  const chosen = chosenSite(count);
  const view = VIEWS.find(({ id }) => id === state.view) ?? VIEWS[0];
  document.documentElement.dataset.theme = state.theme;
  showFilters();
  fillWith(
    byId('views'),
    VIEWS.map((each) => tab(each.label, each === view, () => go({ view: each.id }))),
  );
  fillWith(byId('status'), statusLine(count));

  const detail = byId('detail');
  detail.hidden = chosen === null && !state.sample;
  fillWith(detail, detail.hidden ? [] : detailPanel(count, chosen));
  detail.scrollTop = 0;
  const line = /** @type {HTMLElement?} */ (detail.querySelector('.line.here'));
  detail.querySelector('.source')?.scrollTo(0, (line?.offsetTop ?? 0) - 130);

  const isEmpty = view.id === 'timeline' ? count.ofChosenThreads.length === 0 : count.matched.length === 0;
  fillWith(
    byId('view'),
    isEmpty ? [el('p.empty', {}, 'There is no sample to count here.')] : view.draw(count, chosen),
  );
  document.querySelector('.graph')?.scrollTo(scrolled, 0);
  if (drawnPlace !== view.id + state.zoom) byId('pane').scrollTop = 0;
  drawnPlace = view.id + state.zoom;
  /** @type {HTMLElement?} */ (document.querySelector(`[data-focus="${focused}"]`))?.focus({
    preventScroll: true,
  });
}

setUpControls();
render();
phone.addEventListener('change', render);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', render);
