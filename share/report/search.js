// What the search box finds. It takes what --focus takes, and else any text that the page shows.

/** @typedef {{steps: Set<number>, finds: (sample: Sample) => boolean}} Search `steps` are sites and marks. */

/** @param {string} text */
function plainly(text) {
  return text.toLowerCase().replace(/\s+/g, ' ').trim();
}

/**
 * @template Key
 * @param {(key: Key) => boolean} test
 * @returns {(key: Key) => boolean}
 */
function remembered(test) {
  const known = new Map();
  return (key) => known.get(key) ?? known.set(key, test(key)).get(key);
}

/**
 * As --focus: a function, a module or a file that a regular expression matches.
 * @param {string} text
 * @returns {Search?}
 */
function patternSearch(text) {
  /** @type {RegExp} */
  let pattern;
  try {
    pattern = new RegExp(text.replace(/^\(\?i\)/, ''), text.startsWith('(?i)') ? 'i' : '');
  } catch {
    return null;
  }
  const matches = remembered((/** @type {string} */ name) => pattern.test(name));
  const files = data.files.map(({ path }) => matches(path) || matches(path.slice(path.lastIndexOf('/') + 1)));
  const frames = data.searched.map(
    ([plain, name, module, file]) =>
      [plain, name, module].some((id) => matches(data.texts[id])) || (file !== null && files[file]),
  );
  if (!frames.includes(true)) return null;
  const steps = new Set();
  for (const [by, sites] of Object.entries(data.siteOfFrame)) {
    sites.forEach(
      (site, frame) =>
        frames[frame] && (by !== 'module' || matches(data.sites[site].name)) && steps.add(site),
    );
  }
  const isOn = remembered((/** @type {number} */ path) =>
    [...data.paths[path].steps, ...data.paths[path].unseen].some((step) => frames[step]),
  );
  return { steps, finds: ({ path }) => isOn(path) };
}

/** @type {string[]?} By site. */
let searchedTexts = null;

/**
 * The sites, marks and calls whose text holds each of these parts.
 * @param {string[]} parts
 * @returns {Search?}
 */
function textSearch(parts) {
  /** @param {string} text */
  const holds = (text) => parts.length > 0 && parts.every((part) => text.includes(part));
  searchedTexts ??= data.sites.map((site) =>
    plainly([labelOf(site), site.module, site.by === 'function' ? '' : sourceOf(site)].join(' ')),
  );
  const named = new Set(searchedTexts.flatMap((text, site) => (holds(text) ? [site] : [])));
  data.marks.forEach((label, index) => holds(label) && named.add(-1 - index));
  const isCall = remembered((/** @type {number} */ id) => holds(plainly(data.texts[id])));
  const steps = new Set(named);
  const rankings = Object.values(data.siteOfFrame);
  const paths = data.paths.map((path) => {
    const callers = path?.places.filter((_, index) => path.calls[index]?.some(isCall)) ?? [];
    for (const place of callers) steps.add(data.places[place][0]);
    return (
      callers.length > 0 ||
      path?.tags.some(({ site, call }) => named.has(site) || isCall(call)) ||
      path?.steps.some((step) =>
        step < 0 ? named.has(step) : rankings.some((sites) => named.has(sites[step])),
      )
    );
  });
  const owners = Object.values(data.siteOfThread);
  /** @param {Sample} sample */
  const finds = ({ path, thread }) => paths[path] || owners.some((sites) => named.has(sites[thread]));
  return steps.size > 0 || paths.includes(true) ? { steps, finds } : null;
}

/** @type {Search} */
const NO_SEARCH = { steps: new Set(), finds: () => true };
let latestSearch = { text: '', search: NO_SEARCH };

/** @param {string} typed */
function searchFor(typed) {
  const text = typed.trim();
  if (text === '') return NO_SEARCH;
  if (latestSearch.text === text) return latestSearch.search;
  const phrase = plainly(text).replace(/ under .*| <?\d+%$/, '');
  const words = phrase.split(/ |…|\.\.\./).filter(Boolean);
  // What is copied from a row has spaces, and its brackets are meant as they stand.
  const search = (phrase.includes(' ') ? textSearch([phrase]) : null) ??
    patternSearch(text) ??
    textSearch([phrase]) ??
    textSearch(words) ?? { steps: new Set(), finds: () => false };
  latestSearch = { text, search };
  return search;
}

function isSearching() {
  return state.text.trim() !== '';
}

function foundSteps() {
  return searchFor(state.text).steps;
}
