// Which sites and calls of the counted samples the call graph shows.

/**
 * @typedef {{caller: number, callee: number, traces: Trace[], share: Share, isDirect: boolean}} Call
 * @typedef {{nodes: Row[], calls: Call[]}} CallGraph Each by decreasing share.
 */

const SLIGHT_CALL = 0.02;
const FOUND_NODES = 3;

function graphGrain() {
  return rankedBy() in data.siteOfFrame ? rankedBy() : 'site';
}

/**
 * The calls between these sites, across any others. Each counts once for a sample.
 * @param {Tally} count
 * @param {Set<number>} kept
 * @returns {Call[]}
 */
function callsBetween(count, kept) {
  const by = graphGrain();
  const size = data.sites.length;
  const direct = new Set();
  const rows = count.rank(count.traces, ({ path }) => {
    const sites = sitesOn(path, by);
    const levels = [...sites.keys()].filter((level) => kept.has(sites[level]));
    return levels.slice(1).flatMap((level, index) => {
      const [caller, callee] = [sites[level], sites[levels[index]]];
      if (levels[index] + 1 === level) direct.add(caller * size + callee);
      return by === 'module' && caller === callee ? [] : [caller * size + callee];
    });
  });
  return rows.map(({ site: key, traces, share }) => ({
    caller: Math.floor(key / size),
    callee: key % size,
    traces,
    share,
    isDirect: direct.has(key),
  }));
}

/**
 * Share alone would fill the picture with one chain of library frames. What tells something is the user's
 * code, the first call out of it or out of a module, and the places where time stops or divides.
 * @param {Tally} count
 * @returns {Row[]}
 */
function tellingSites(count) {
  const rows = count.ranking(graphGrain());
  if (rows.length <= data.rule.graphNodes) return rows;
  const entered = new Map();
  const passedOn = new Map();
  for (const { caller, callee, share } of callsBetween(count, new Set(rows.map(({ site }) => site)))) {
    const isNews = share.value < data.rule.nearlyAll * rows[0].share.value;
    if (data.sites[caller].mine || (isNews && data.sites[caller].module !== data.sites[callee].module))
      entered.set(callee, (entered.get(callee) ?? 0) + share.value);
    passedOn.set(caller, Math.max(passedOn.get(caller) ?? 0, share.value));
  }
  const interest = new Map(
    rows.map(({ site, traces, share: { value } }) => {
      const divided = Math.max(
        value - (passedOn.get(site) ?? 0),
        count.shareOf(innermostOf(traces, site)).value,
      );
      return [
        site,
        data.sites[site].mine
          ? value + divided
          : Math.max(divided, Math.min(entered.get(site) ?? 0, value) / 2),
      ];
    }),
  );
  /** @param {Row} row */
  const interestOf = ({ site }) => interest.get(site) ?? 0;
  const kept = new Set([
    ...rows.filter(({ site }) => foundSteps().has(site)).slice(0, FOUND_NODES),
    ...rows
      .filter((row) => interestOf(row) > 1e-9)
      .sort((a, b) => interestOf(b) - interestOf(a))
      .slice(0, data.rule.graphNodes),
  ]);
  return rows.filter((row) => kept.has(row));
}

/**
 * A slight call, or one too many, stays only where it is the heaviest way into its site.
 * @param {Tally} count
 * @returns {CallGraph}
 */
function callGraphOf(count) {
  const nodes = tellingSites(count);
  const isPruned = nodes.length < count.ranking(graphGrain()).length;
  const reached = new Set();
  const calls = callsBetween(count, new Set(nodes.map(({ site }) => site))).filter(
    ({ caller, callee, share }, index) => {
      const isFirstWayIn = caller !== callee && !reached.has(callee);
      if (isFirstWayIn) reached.add(callee);
      const isSlight = isPruned && share.value < SLIGHT_CALL * nodes[0].share.value;
      return isFirstWayIn || (!isSlight && index < 2 * data.rule.graphNodes);
    },
  );
  return { nodes, calls };
}

/**
 * The sites that the arrows from one site lead to.
 * @param {Tally} count
 * @param {number} site
 * @returns {Row[]}
 */
function arrowsFrom(count, site) {
  return callGraphOf(count).calls.flatMap(({ caller, callee, traces, share }) =>
    caller === site ? [{ site: callee, traces, share }] : [],
  );
}
