// What is said under a row: where it is called from, and what its time is spent in.

/**
 * @typedef {{name: string, traces: Trace[], share: Share, isInner: boolean}} Part Some of a row's samples. An inner
 *   one lies within the part before it.
 * @typedef {{kind: 'calls' | 'shares' | 'facts', lead: string, parts: Part[]}} Note
 */

const MOST_PARTS = 3;
const LEAST_PART = 0.005;

/**
 * Code with no name is told of by its nearest named caller.
 * @param {ScreenRow} row
 */
function rowName({ site, rest }) {
  const { name, isNamed, by } = data.sites[site];
  if (isNamed || !(by in data.siteOfFrame)) return name;
  const sites = sitesOn(rest.reduce((best, each) => (each.weight > best.weight ? each : best)).path, by);
  const caller = sites.slice(sites.indexOf(site)).find((id) => data.sites[id].isNamed);
  return caller === undefined ? name : `${name} under ${data.sites[caller].name}`;
}

/**
 * The places that a row may be said to come from, innermost first.
 * @param {Trace} trace
 * @param {number} place
 */
function callersOn({ path }, place) {
  const { places } = data.paths[path];
  // A line of the user's that is inside a library's place may be outside it too, where the list lacks it.
  const inner = places.slice(0, places.indexOf(place));
  if (classOf(place) !== OWN && inner.some((other) => classOf(other) === OWN)) return [];
  const outer = places
    .slice(places.indexOf(place) + 1)
    .filter((other) => [OWN, classOf(place)].includes(classOf(other)));
  const own = outer.findIndex((other) => classOf(other) === OWN);
  return classOf(place) === OWN || own < 0 ? outer : outer.slice(0, own + 1);
}

/** @param {number} place */
function callerText(place) {
  const site = data.sites[data.places[place][0]];
  return site.by !== 'site'
    ? site.name
    : site.name.startsWith('<')
      ? site.place
      : `${site.place} ${site.name}`;
}

/**
 * The nearest callers, where there are several.
 * @param {Count} count
 * @param {Row} row
 * @param {(trace: Trace) => number[]} callersOf
 */
function forksText(count, { traces, share }, callersOf) {
  const nearest = count.rank(traces, (trace) => callersOf(trace).slice(0, 1));
  const forks = nearest.filter(
    (fork) =>
      nearest[0].share.seconds < data.rule.nearlyAll * share.seconds && count.isSeenEnough(fork.share),
  );
  return forks.length < 2
    ? ''
    : forks
        .slice(0, MOST_PARTS)
        .map((fork) => `${callerText(fork.site)} ${percent(fork.share.value)}`)
        .join(', ');
}

/**
 * Its nearest callers where there are several. Else those that lead to nearly all of it, and where they part.
 * @param {Count} count
 * @param {ScreenRow} row
 * @returns {Child[]}
 */
function originLines(count, row) {
  const { place, traces, share, unsaid } = row;
  if (place === null) return [];
  const forks = forksText(count, row, (trace) => callersOn(trace, place));
  if (forks) return [remark('from', forks)];
  const nearlyAll = data.rule.nearlyAll * share.seconds;
  const usual = new Set(
    count
      .rank(traces, (trace) => callersOn(trace, place))
      .flatMap((row) => (row.share.seconds * (1 + 1e-9) >= nearlyAll ? [row.site] : [])),
  );
  const chain = traces
    .map((trace) => callersOn(trace, place).filter((caller) => usual.has(caller)))
    .reduce((longest, each) => (each.length > longest.length ? each : longest));
  const names = chain
    .filter((caller) => !unsaid.has(caller))
    .reverse()
    .map(callerText);
  /** @param {Trace} trace */
  const outerOn = (trace) => callersOn(trace, place).filter((caller) => !chain.includes(caller));
  return [
    remark('from', (names.length > 4 ? [names[0], '…', ...names.slice(-2)] : names).join(' › ')),
    remark('for', classOf(place) === OWN && forksText(count, row, outerOn)),
  ];
}

/**
 * The largest first, and else by name.
 * @param {Count} count
 * @param {Sample[]} samples
 * @param {(sample: Sample) => string} nameOf Empty for a sample that is in no part.
 * @returns {Part[]}
 */
function partsBy(count, samples, nameOf) {
  return [...groupBy(samples, (sample) => [nameOf(sample)].filter(Boolean))]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, own]) => ({ name, traces: count.tracesOf(own), isInner: false }))
    .map((part) => ({ ...part, share: count.shareOf(part.traces) }))
    .sort(byShare);
}

/**
 * @param {Count} count
 * @param {ScreenRow} row
 */
function callParts(count, { site, place, rest }) {
  const calls = new Map(
    rest.map((trace) => {
      const path = data.paths[trace.path];
      return [
        trace.path,
        place === null ? [tagOn(trace, site)?.call ?? -1] : path.calls[path.places.indexOf(place)],
      ];
    }),
  );
  if ([...calls.values()].includes(null)) return [];
  /** @type {(traces: Trace[], index: number) => Part[]} */
  const seenParts = (traces, index) =>
    partsBy(count, samplesIn(traces), ({ path }) => data.texts[calls.get(path)?.[index] ?? -1]).filter(
      ({ share }) => count.isSeenEnough(share),
    );
  return seenParts(rest, 0).flatMap((call) => {
    const [inner] = seenParts(call.traces, 1);
    return inner && 2 * inner.share.seconds >= call.share.seconds
      ? [call, { ...inner, isInner: true }]
      : [call];
  });
}

/**
 * By system call, and by what it acts on where that is much of the call.
 * @param {Count} count
 * @param {Sample[]} samples
 */
function blockedParts(count, samples) {
  const blocked = samples.filter((sample) => sample.state === 'blocked' && !sample.inPageFault);
  const byCall = groupBy(blocked, ({ syscall }) => [syscall]);
  const byObject = groupBy(blocked, ({ syscall, object }) => [`${syscall} ${object}`]);
  return partsBy(count, blocked, ({ syscall, object }) => {
    const name = `${syscall} ${object}`;
    const isNotable =
      (byObject.get(name)?.length ?? 0) >= data.rule.notablePart * (byCall.get(syscall)?.length ?? 0);
    return object && isNotable ? name : syscall || 'no system call';
  });
}

/**
 * @param {Count} count
 * @param {ScreenRow} row
 * @returns {Note[]}
 */
function notesOf(count, row) {
  const samples = samplesIn(row.rest);
  /** @param {{path: number}} sample */
  const isReverse = ({ path }) => data.paths[path].reverse.includes(row.site);
  const passes = row.traces.some(isReverse)
    ? partsBy(count, samplesIn(row.traces), (sample) => (isReverse(sample) ? 'reverse' : 'forward'))
    : [];
  const faults = partsBy(count, samples, ({ inPageFault }) => (inPageFault ? 'page faults' : ''));
  const facts = (data.whole.rows[row.site]?.facts ?? []).flatMap(({ text, set }) => {
    const holders = new Set(samplesOfSet(set));
    return partsBy(count, samples, (sample) => (holders.has(sample) ? text : ''));
  });
  /** @type {Note[]} */
  const notes = [
    { kind: 'shares', lead: '', parts: passes.sort((a, b) => (a.name < b.name ? -1 : 1)) },
    { kind: 'calls', lead: 'spent in', parts: callParts(count, row) },
    { kind: 'shares', lead: 'blocked in', parts: blockedParts(count, samples) },
    {
      kind: 'shares',
      lead: '',
      parts: faults.filter(
        ({ share }) => share.hits > 1 && share.value >= row.share.value * data.rule.notablePart,
      ),
    },
    { kind: 'facts', lead: '', parts: facts.filter(({ share }) => 2 * share.hits > samples.length) },
  ];
  return notes.filter(({ parts }) => parts.length > 0);
}

/**
 * @param {Note} note
 * @param {Share} rest
 * @returns {Child[]}
 */
function linesOfNote({ kind, lead, parts }, rest) {
  if (kind === 'facts')
    return parts.map(({ name, share }) => el('small.fact', {}, `${name} in ${share.hits} of ${rest.hits}`));
  /** @type {string[]} */
  const texts = [];
  for (const { name, isInner, share } of parts) {
    const text = `${name} ${percent(share.value)}`;
    if (isInner) texts[texts.length - 1] += ` (${text})`;
    else if (kind === 'calls' || share.value >= LEAST_PART) texts.push(text);
  }
  return [remark(lead, texts.slice(0, MOST_PARTS).join(', '))];
}

/**
 * @param {Count} count
 * @param {ScreenRow} row
 * @returns {Child[]}
 */
function noteLines(count, row) {
  const rest = count.shareOf(row.rest);
  const elsewhere = row.share.value - rest.value;
  const isDivided = rest.seconds < data.rule.nearlyAll * row.share.seconds && elsewhere >= data.rule.leastRow;
  const candidates =
    row.place === null ? count.rank(row.traces, ({ path }) => data.paths[path].candidates) : [];
  return [
    remark('on one of', candidates.map(({ site }) => data.sites[site].place).join(', ')),
    ...originLines(count, row),
    remark('', isDivided && `${percent(elsewhere)} is in other rows, and ${percent(rest.value)} only here`),
    ...notesOf(count, row).flatMap((note) => linesOfNote(note, rest)),
    remark('', count.isWholeRun && (data.whole.rows[row.site]?.memory ?? '')),
  ];
}
