// The sentences above the table. They are of the whole run, and each opens its evidence.

/**
 * @param {Count} count
 * @param {number} index
 */
function evidenceOf(count, index) {
  const finding = data.whole.findings[index];
  const samples = new Set(finding ? samplesOfSet(finding.set) : []);
  return count.listed.filter((sample) => samples.has(sample)).sort((a, b) => a.order - b.order);
}

/**
 * A filter would make them false, so they give way to a link.
 * @param {Count} count
 * @returns {Child}
 */
function findingList(count) {
  const { findings } = data.whole;
  if (findings.length === 0 || data.job?.isThinned) return null;
  if (!count.isWholeRun)
    return el(
      'p.findings-away',
      {},
      'The findings are of the whole run. ',
      el('button.link', { click: () => go(NO_FILTERS) }, el('u', {}, 'Clear the filters')),
      ' to see them.',
    );
  return el(
    'div.findings.card',
    {},
    findings.map(({ text, site, repeatedAt }, index) => {
      const first = evidenceOf(count, index)[0];
      const hasPanel =
        site !== null && [count, count.waiting].some((tally) => tally.rowOf(site).share.hits > 0);
      const open = () =>
        go({
          site: hasPanel ? String(site) : 'none',
          panel: 'samples',
          via: first ? `finding.${index}` : '',
          sample: String(first?.id ?? ''),
        });
      return el(
        'p.finding',
        {},
        text,
        ' ',
        (first || hasPanel) &&
          el('button.link.evidence', { 'data-focus': `finding ${index}`, click: open }, 'Read the samples'),
        repeatedAt !== null &&
          repeatedAt !== site &&
          el('button.link', { click: () => choose(repeatedAt) }, 'See the call that repeats'),
      );
    }),
  );
}
