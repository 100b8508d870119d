// The one rule for the rows, as include/stackshot/analysis/screen/row_rule.hpp states it.

/**
 * @typedef {object} ScreenRow
 * @property {number} site
 * @property {Trace[]} traces
 * @property {Share} share
 * @property {Trace[]} rest The part that no row inside it has. What is said under the row is of this.
 * @property {number?} place Null for a row that is no place in the code.
 * @property {Set<number>} unsaid The callers that are on nearly every stack, where an earlier row names them.
 *
 * @typedef {{title: string, rows: ScreenRow[]}} ScreenSection
 */

const [OWN, LIBRARY, HELPER] = [0, 1, 2];

/** @param {number} place */
function classOf(place) {
  return data.places[place][1];
}

/** @param {Count} count */
function chooseRows(count) {
  const { fewInstants, leastRow, nearlyAll } = data.rule;
  const all = count.matchedSeconds;
  /** @type {(weight: number) => number} So that the order of a sum decides nothing. */
  const rounded = (weight) => (all > 0 ? Math.round((weight / all) * 1e9) : 0);
  /** @param {Trace[]} traces */
  const isEvidence = (traces) => count.shareOf(traces).hits >= (count.matched.size < fewInstants ? 1 : 2);
  const on = groupBy(count.traces, ({ path }) => data.paths[path].places);
  /** @type {(test: (traces: Trace[]) => boolean) => Set<number>} */
  const placesWhere = (test) => new Set([...on].flatMap(([place, traces]) => (test(traces) ? [place] : [])));
  const large = placesWhere(
    (traces) => isEvidence(traces) && rounded(weightOf(traces)) >= rounded(leastRow * all),
  );
  const everywhere = placesWhere((traces) => rounded(weightOf(traces)) >= rounded(nearlyAll * all));
  /** @type {(places: number[], kind: number) => number | undefined} */
  const innermost = (places, kind) => places.find((place) => classOf(place) === kind && large.has(place));

  /** @type {Map<number, {rest: Trace[], weight: number}>} */
  const belonging = new Map();
  for (const trace of count.traces) {
    const { places, hidden } = data.paths[trace.path];
    const firstOwn = places.findIndex((place) => classOf(place) === OWN);
    const inside = places.slice(hidden, firstOwn < 0 ? places.length : firstOwn);
    const own = innermost(places, OWN);
    const library = innermost(inside, LIBRARY) ?? (own === undefined ? innermost(inside, HELPER) : undefined);
    for (const place of [own, library]) {
      if (place === undefined) continue;
      const row = belonging.get(place) ?? { rest: [], weight: 0 };
      belonging.set(place, row);
      row.rest.push(trace);
      if (place === library || library === undefined || !everywhere.has(place)) row.weight += trace.weight;
    }
  }

  /** @type {Record<'own' | 'libraries' | 'callers', ScreenRow[]>} */
  const chosen = { own: [], libraries: [], callers: [] };
  for (const [place, { rest, weight }] of [...belonging].sort(([a], [b]) => a - b)) {
    const traces = on.get(place) ?? [];
    const whole = weightOf(traces);
    const tells =
      rounded(weight) >= rounded((1 - nearlyAll) * whole) || rounded(2 * weightOf(rest)) >= rounded(whole);
    if (!isEvidence(rest) || !tells) continue;
    const section =
      rounded(2 * weight) < rounded(whole) ? 'callers' : classOf(place) === OWN ? 'own' : 'libraries';
    chosen[section].push({
      site: data.places[place][0],
      traces,
      share: count.shareOf(traces),
      rest,
      place,
      unsaid: everywhere,
    });
  }
  /** @param {ScreenRow} row */
  const size = ({ share }) => rounded(share.seconds);
  for (const rows of Object.values(chosen)) rows.sort((a, b) => size(b) - size(a));
  const { own, libraries } = chosen;
  for (const [first] of [own, libraries]) if (first) first.unsaid = new Set();
  return {
    ...chosen,
    librariesFirst: libraries.length > 0 && (own.length === 0 || size(libraries[0]) > size(own[0])),
  };
}

/**
 * @param {Trace} trace
 * @param {number} site
 */
function tagOn({ path }, site) {
  return data.paths[path].tags.find((tag) => tag.site === site);
}

/**
 * The rows that are no place in the code. A cost that has payers gets one only where no payer has half of it.
 * @param {Count} count
 * @param {Tag['section']} section
 * @returns {ScreenRow[]}
 */
function taggedRows(count, section) {
  /** @param {Row} row */
  const isShown = ({ site, traces, share }) => {
    if (tagOn(traces[0], site)?.payer === null) return count.isSeenEnough(share);
    const [heaviest] = count.rank(traces, (trace) => [tagOn(trace, site)?.payer ?? 0]);
    return (
      share.seconds / count.matchedSeconds + 1e-9 >= 1 - data.rule.nearlyAll &&
      2 * heaviest.share.seconds < share.seconds
    );
  };
  return count
    .rank(count.traces, ({ path }) =>
      data.paths[path].tags.flatMap((tag) => (tag.section === section ? [tag.site] : [])),
    )
    .filter(isShown)
    .map((row) => ({ ...row, rest: row.traces, place: null, unsaid: new Set() }));
}

/**
 * @param {Count} count
 * @returns {ScreenSection[]}
 */
function screenSections(count) {
  const { titles } = data.whole;
  const { own, libraries, callers, librariesFirst } = chooseRows(count);
  const operators = taggedRows(count, 'operators');
  const reverse = count.traces.filter(({ path }) =>
    data.paths[path].tags.some(({ section }) => section === 'operators'),
  );
  const code = [
    { title: titles.own, rows: own },
    { title: titles.operators.replace(/<?\d+%/, percent(count.shareOf(reverse).value)), rows: operators },
    { title: titles.libraries, rows: libraries },
  ];
  return [
    { title: titles.blocks, rows: taggedRows(count, 'blocks') },
    ...(librariesFirst && operators.length === 0 ? code.reverse() : code),
    { title: titles.callers, rows: callers },
    { title: titles.kinds, rows: taggedRows(count, 'kinds') },
  ];
}
