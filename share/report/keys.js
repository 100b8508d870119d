// The keyboard.

/** @param {number} step */
function moveInRanking(step) {
  const stops = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('.row, .rows + .more')]);
  const focused = stops.findIndex((stop) => stop === document.activeElement);
  const from =
    focused >= 0 ? focused : stops.findIndex((stop) => stop.getAttribute('aria-current') === 'true');
  const next =
    step > 0 ? stops[from + 1] : stops.slice(0, Math.max(0, from)).findLast((stop) => stop.matches('.row'));
  if (!next) return;
  if (next.matches('.more')) next.click();
  else next.focus();
  const site = document.activeElement?.getAttribute('data-site');
  // On a phone the panel would cover the list.
  if (site && !phone.matches) go({ site, sample: '', via: '' }, state.site !== '');
  document.activeElement?.scrollIntoView({ block: 'nearest' });
}

/** @param {string} button */
function stepThroughSamples(button) {
  if (byId(button)) byId(button).click();
  else if (!byId('detail').hidden) go({ panel: 'samples' });
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLElement} field
 */
function onKeyInField(event, field) {
  const leaves = event.key === 'Escape' || (event.key === 'Enter' && field.id === 'text');
  if (!leaves) return;
  event.preventDefault();
  if (event.key === 'Escape' && field.id === 'text') go({ text: '' });
  byId('view').focus({ preventScroll: true });
}

function stepBack() {
  if (!byId('detail').hidden && !(state.text && !state.site)) closeDetail();
  else go(state.zoom ? { zoom: '' } : { text: '' });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
  if (target.matches('select, input:not([type="checkbox"])')) return onKeyInField(event, target);
  /** @param {string} id */
  const pressing = (id) => () => byId(id).click();
  /** @type {Record<string, () => void>} */
  const actions = {
    ...Object.fromEntries(VIEWS.map(({ id }, index) => [index + 1, () => go({ view: id })])),
    ...(document.querySelector('.row') &&
      !target.closest('#detail') && { ArrowDown: () => moveInRanking(1), ArrowUp: () => moveInRanking(-1) }),
    ...(byId('graph') && {
      '+': pressing('zoom-in'),
      '=': pressing('zoom-in'),
      '-': pressing('zoom-out'),
      f: pressing('fit'),
      0: pressing('reset'),
    }),
    j: () => moveInRanking(1),
    k: () => moveInRanking(-1),
    n: () => stepThroughSamples('next'),
    p: () => stepThroughSamples('previous'),
    o: toggleOwnCode,
    t: toggleTheme,
    '/': () => byId('text').focus(),
    '?': showHelp,
    Escape: stepBack,
  };
  if (!Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}
