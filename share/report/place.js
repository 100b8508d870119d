// Keeps the reader's place while the page is drawn again: the focus, and how far each pane is scrolled.

/** @typedef {{pane: string, key: string, index: number}} Spot A control, by what outlasts its element. */

const FOCUSABLE = 'button, summary, input, select, [tabindex]';

/** @type {Spot?} The control that opened the panel, which gets the focus back when that closes. */
let panelOpener = null;

/** @param {Element} node */
function focusKeyOf(node) {
  return (
    node.getAttribute('data-focus') || node.id || node.getAttribute('aria-label') || node.textContent || ''
  );
}

/**
 * @param {string} pane
 * @param {string} key
 */
function controlsWithKey(pane, key) {
  const all = /** @type {HTMLElement[]} */ ([...byId(pane).querySelectorAll(FOCUSABLE)]);
  return all.filter((node) => focusKeyOf(node) === key);
}

/** @returns {Spot?} Null where the focus is on nothing that will be replaced. */
function focusedSpot() {
  const node = /** @type {HTMLElement?} */ (document.activeElement);
  const pane = node?.closest('#views, #status, #view, #detail')?.id;
  if (!node || !pane) return null;
  const key = focusKeyOf(node);
  return { pane, key, index: controlsWithKey(pane, key).indexOf(node) };
}

/** @param {Spot?} spot */
function controlAt(spot) {
  if (!spot || byId(spot.pane).hidden) return undefined;
  const alike = controlsWithKey(spot.pane, spot.key);
  return alike[spot.index] ?? alike[0];
}

/** @type {Record<string, string>} By pane, what it showed when it was last drawn. */
const drawnTopics = {};

/**
 * @param {Record<'pane' | 'detail', string>} topics A pane whose topic changes starts at its top.
 * @param {() => void} draw
 */
function keepingPlace(topics, draw) {
  const spot = focusedSpot();
  const panel = byId('detail');
  const wasOpen = !panel.hidden;
  const scrolled = { pane: byId('pane').scrollTop, detail: panel.scrollTop, window: scrollY };
  draw();
  scrollTo(0, scrolled.window);
  for (const pane of /** @type {const} */ (['pane', 'detail'])) {
    byId(pane).scrollTop = drawnTopics[pane] === topics[pane] ? scrolled[pane] : 0;
    drawnTopics[pane] = topics[pane];
  }

  if (spot?.pane === 'view') panelOpener = spot;
  const coversAll = phone.matches && !panel.hidden && state.view !== 'graph';
  for (const part of document.querySelectorAll('.masthead, .toolbar, #pane'))
    part.toggleAttribute('inert', coversAll);
  const focus = (/** @type {HTMLElement} */ node) => node.focus({ preventScroll: true });
  if (coversAll && (!wasOpen || spot?.pane !== 'detail')) focus(panel);
  else if (spot?.pane === 'detail')
    focus(controlAt(spot) ?? (panel.hidden ? (controlAt(panelOpener) ?? byId('view')) : panel));
  else if (spot) focus(controlAt(spot) ?? byId('view'));
}

function revealChosenRow() {
  document.querySelector('.row[aria-current="true"]')?.scrollIntoView({ block: 'nearest' });
}

let isPointerDown = false;
addEventListener('pointerdown', () => (isPointerDown = true), true);
for (const type of ['pointerup', 'pointercancel', 'keydown'])
  addEventListener(type, () => (isPointerDown = false), true);

/** For a change that leaving a field brings about. Drawing at once would move or replace what is being clicked. */
function renderAfterClick() {
  if (isPointerDown) addEventListener('pointerup', () => setTimeout(render), { once: true });
  else setTimeout(render);
}
