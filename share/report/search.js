// What the search box finds.

/** @param {string} text */
function plainly(text) {
  return text.toLowerCase().replace(/\s+/g, ' ').trim();
}

/** @type {string[]?} By site. */
let searchedTexts = null;
/** @type {{text: string, steps: Set<number>}} */
let latestSearch = { text: '', steps: new Set() };

function isSearching() {
  return state.text.trim() !== '';
}

/**
 * The sites and marks that hold the text. Where none does, those that hold each of its words, so that what is
 * copied from a row or a cut label finds it again.
 */
function foundSteps() {
  if (latestSearch.text === state.text) return latestSearch.steps;
  searchedTexts ??= data.sites.map((site) => plainly([labelOf(site), site.module, sourceOf(site)].join(' ')));
  /** @type {[number, string][]} */
  const candidates = [...searchedTexts.entries(), ...data.marks.map(markEntry)];
  /** @param {string[]} parts */
  const holding = (parts) =>
    candidates
      .filter(([, text]) => parts.length > 0 && parts.every((part) => text.includes(part)))
      .map(([step]) => step);
  const phrase = plainly(state.text);
  const whole = holding([phrase].filter(Boolean));
  const steps = whole.length > 0 ? whole : holding(phrase.split(/ |…|\.\.\./).filter(Boolean));
  latestSearch = { text: state.text, steps: new Set(steps) };
  return latestSearch.steps;
}

/**
 * @param {string} label
 * @param {number} index
 * @returns {[number, string]}
 */
function markEntry(label, index) {
  return [-1 - index, label];
}

/**
 * The rows that the search finds: those of the plain list, and those that only the first screen has.
 * @param {Count} count
 */
function foundRows(count) {
  const named = count.screen.sections
    .flatMap(({ rows }) => rows)
    .filter(({ site }) => data.sites[site].by === '');
  return [
    ...count.ranking(rankedBy()),
    ...(rankedBy() === 'site' ? named.map(({ site }) => count.rowOf(site)) : []),
  ]
    .filter((row) => foundSteps().has(row.site) && row.share.hits > 0)
    .sort(byShare);
}

/**
 * The counted samples that anything found is on.
 * @param {Count} count
 */
function foundSamples(count) {
  const marked = count.traces.filter(({ path }) =>
    data.paths[path].steps.some((step) => step < 0 && foundSteps().has(step)),
  );
  const traces = new Set([...foundRows(count).flatMap((row) => row.traces), ...marked]);
  return [...new Set(samplesIn([...traces]))];
}
