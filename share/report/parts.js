// Small pieces that every view uses. Text only ever enters the page as text nodes and attribute values.

/** @typedef {Node | string | false | null | undefined} Child */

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
  if (share > 0 && share < 0.005) return '<1';
  return String(share < 1 - 1e-9 ? Math.min(99, Math.round(share * 100)) : 100);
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
 * The namespaces and classes that a name starts with.
 * @param {Site} site
 */
function scopeOf(site) {
  return site.name.match(/^(\w+::)*/)?.[0] ?? '';
}

/**
 * A name and place on one line. Where room is short, the outer scopes give way first, and the line's number never.
 * @param {Site} site
 */
function siteTitle(site) {
  const scope = scopeOf(site);
  const line = site.place.match(/:\d+$/)?.[0] ?? '';
  const file = site.place.slice(0, site.place.length - line.length);
  return el(
    'span.title',
    { title: labelOf(site) },
    scope && el('span.scope.clip', {}, scope),
    el('span.name.clip', {}, site.name.slice(scope.length)),
    site.place && site.place !== site.name && el('span.place', {}, el('span.clip', {}, ` ${file}`), line),
  );
}

/** @param {number} id */
function siteLink(id) {
  return el('button.link.clip', { click: () => choose(id) }, siteTitle(data.sites[id]));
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

/**
 * A list's first items, with a button for more.
 * @template Item
 * @param {string} selector
 * @param {Item[]} items
 * @param {number} shown
 * @param {(item: Item) => HTMLElement} draw
 * @returns {HTMLElement}
 */
function shortList(selector, items, shown, draw) {
  const list = el('div', {}, el(selector, {}, items.slice(0, shown).map(draw)));
  const showMore = () => {
    const longer = shortList(selector, items, shown * 5, draw);
    list.replaceWith(longer);
    const next = longer.children[0].children[shown];
    (next.querySelector('button') ?? /** @type {HTMLElement} */ (next)).focus();
  };
  if (items.length > shown)
    list.append(el('button.more', { click: showMore }, `Show more (${items.length - shown} left)`));
  return list;
}
