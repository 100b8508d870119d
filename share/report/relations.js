// The ways to divide a site's samples among other sites. They give the lists of `stackshot callers`.

/**
 * The lists name lines, whatever is ranked. Only a module or an address has its own kind beside it.
 * @param {number} site
 */
function grainBeside(site) {
  return ['module', 'address'].includes(data.sites[site].by) ? data.sites[site].by : 'site';
}

/**
 * @param {Tally} count
 * @param {number} site
 * @param {(levels: number[], sites: number[]) => number[]} pick Given where on a stack the site is, and the stack.
 * @returns {Row[]}
 */
function divide(count, site, pick) {
  const { by } = data.sites[site];
  return count.rank(count.rowOf(site).traces, ({ path }) => {
    const own = by in data.siteOfFrame ? sitesOn(path, by) : [];
    const levels = [...own.keys()].filter((level) => own[level] === site);
    return pick(levels, sitesOn(path, grainBeside(site))).filter((other) => other !== undefined);
  });
}

/**
 * @param {Tally} count
 * @param {number} site
 * @param {number} step 1 for callers, and -1 for callees.
 */
function neighbours(count, site, step) {
  const rows = divide(count, site, (levels, sites) => levels.map((level) => sites[level + step]));
  return rows.filter((row) => data.sites[site].by !== 'module' || row.site !== site);
}

/**
 * The nearest own line outwards. Nothing where those are just the callers.
 * @param {Tally} count
 * @param {number} site
 */
function owners(count, site) {
  let tellsMore = false;
  const rows = divide(count, site, (levels, sites) => {
    const outer = sites.slice((levels.at(-1) ?? -1) + 1);
    const own = outer.filter((other) => data.sites[other].mine).slice(0, 1);
    tellsMore ||= own.length > 0 && (levels.length === 0 || own[0] !== outer[0]);
    return own;
  });
  return tellsMore ? rows : [];
}

/**
 * A function's lines. For what is not code, such as a thread or a kind of cost: where its samples end.
 * @param {Tally} count
 * @param {number} site
 */
function members(count, site) {
  const { by } = data.sites[site];
  if (by === grainBeside(site)) return [];
  return divide(count, site, (levels, sites) =>
    (by === 'function' ? levels : [0]).map((level) => sites[level]),
  );
}

/**
 * The same line in other functions, such as the other instances of a template.
 * @param {Tally} count
 * @param {number} site
 */
function twins(count, site) {
  const { by, file, line } = data.sites[site];
  if (file === null || by !== 'site') return [];
  return count
    .ranking(by)
    .filter(
      (row) => row.site !== site && data.sites[row.site].file === file && data.sites[row.site].line === line,
    );
}

/** @type {Record<string, {title: string, rows: (count: Tally, site: number) => Row[]}>} */
const RELATIONS = {
  twin: { title: 'The same line in', rows: twins },
  owner: { title: 'Reached from your code', rows: owners },
  caller: { title: 'Called from', rows: (count, site) => neighbours(count, site, 1) },
  member: { title: 'At', rows: members },
  callee: { title: 'Calls', rows: (count, site) => neighbours(count, site, -1) },
  arrow: { title: 'Leads to', rows: arrowsFrom },
};
