// Small pieces that every view uses. Text only ever enters the page as text nodes and attribute values.

/** @typedef {Node | string | false | null | undefined} Child */

const SHORTEST_CUT = 5;

const phone = matchMedia('(max-width: 899px)');

/**
 * @param {string} selector A tag and classes, such as "span.place.clip".
 * @param {Record<string, string | number | boolean | ((event: any) => void)>} attributes A function is a listener.
 * @param {...(Child | Child[])} children
 */
function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else if (value !== false) node.setAttribute(name, String(value));
  }
  fillWith(node, children.flat());
  return node;
}

/**
 * @param {Element} node
 * @param {Child[]} children
 */
function fillWith(node, children) {
  node.replaceChildren();
  for (const child of children) if (child) node.append(child);
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * Only none is 0 and only all is 100.
 * @param {number} share
 */
function points(share) {
  const nudged = share + 1e-9; // An exact half goes up, in whatever order it was summed.
  if (share > 0 && nudged < 0.005) return '<1';
  return String(nudged < 1 ? Math.min(99, Math.round(nudged * 100)) : 100);
}

/** @param {number} share */
function percent(share) {
  return `${points(share)}%`;
}

/** @param {Share} share */
function intervalText({ low, high }) {
  return `${Math.round(low * 100)}–${Math.round(high * 100)}%`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
function plural(number, noun) {
  return `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;
}

/** @param {Site} site */
function toneOf(site) {
  return site.mine ? 'mine' : 'library';
}

/** @param {Site} site */
function labelOf(site) {
  return !site.place || site.name === site.place ? site.name : `${site.name} (${site.place})`;
}

/**
 * @param {Share} share
 * @param {boolean} hasInterval
 */
function bar({ value, low, high }, hasInterval) {
  return el(
    'span.bar',
    {},
    el('span.fill', { style: `width:${value * 100}%` }),
    hasInterval && el('span.interval', { style: `left:${low * 100}%;width:${(high - low) * 100}%` }),
  );
}

/**
 * The namespaces and classes that a name starts with, where they are worth cutting.
 * @param {string} name
 */
function scopeOf(name) {
  const scope = name.match(/^(\w+::)*/)?.[0] ?? '';
  return scope.length > SHORTEST_CUT ? scope : '';
}

/**
 * Text that gives way where room is short, but never so far that the mark of its cut is lost.
 * @param {string} kind
 * @param {string} text
 */
function cuttable(kind, text) {
  return el(`span.${kind}.${text.length > SHORTEST_CUT ? 'clip.cuttable' : 'whole'}`, {}, text);
}

/**
 * A name and place on one line. Where room is short, the outer scopes give way first, and the line's number never.
 * @param {Site} site
 */
function siteTitle(site) {
  const scope = scopeOf(site.name);
  const line = site.place.match(/:\d+$/)?.[0] ?? '';
  const file = site.place.slice(0, site.place.length - line.length);
  return el(
    'span.title',
    { title: labelOf(site) },
    scope && cuttable('scope', scope),
    cuttable('name', site.name.slice(scope.length)),
    site.place && site.place !== site.name && el('span.place', {}, ' ', cuttable('file', file), line),
  );
}

/** @param {number} id */
function siteLink(id) {
  return el(
    'button.link.clip',
    { 'data-focus': `site ${id}`, click: () => choose(id) },
    siteTitle(data.sites[id]),
  );
}

/**
 * @param {string} label
 * @param {boolean} isCurrent
 * @param {() => void} click
 */
function tab(label, isCurrent, click) {
  return el('button', { 'aria-current': isCurrent, 'data-focus': label.split(' ')[0], click }, label);
}

function ownershipKey() {
  return [el('span.key.mine', {}, 'Your code'), el('span.key.library', {}, 'Libraries')];
}

function rankingMenu() {
  const options = data.rankings.map((by) =>
    el('option', { value: by, selected: by === rankedBy() }, by === 'site' ? 'line' : by),
  );
  /** @param {{target: HTMLSelectElement}} event */
  const change = ({ target }) =>
    go({
      by: target.value === data.by ? '' : target.value,
      site: '',
      sample: '',
      via: '',
      zoom: '',
      root: '',
    });
  return el('label', {}, 'By ', el('select', { id: 'by', change }, options));
}

/** @type {Map<string, number>} By list, how many items the reader has asked for. */
const listLengths = new Map();

/**
 * A list's first items, with a button for more. It stays as long as the reader has made it.
 * @template Item
 * @param {string} selector
 * @param {string} name Tells this list from others.
 * @param {Item[]} items
 * @param {number} least
 * @param {(item: Item) => HTMLElement} draw
 * @returns {HTMLElement}
 */
function shortList(selector, name, items, least, draw) {
  const shown = Math.max(least, listLengths.get(name) ?? 0);
  listLengths.set(name, shown);
  const list = el('div', {}, el(selector, {}, items.slice(0, shown).map(draw)));
  const showMore = () => {
    const longer = shortList(selector, name, items, Math.min(shown * 5, shown + 2000), draw);
    list.replaceWith(longer);
    const next = longer.children[0].children[shown];
    (next.querySelector('button') ?? /** @type {HTMLElement} */ (next)).focus();
  };
  if (items.length > shown)
    list.append(el('button.more', { click: showMore }, `Show more (${items.length - shown} left)`));
  return list;
}
