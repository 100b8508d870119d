// Which samples pass the filters, and which of the screens that the export prepared has the rows for them.

/**
 * As src/views/html/filters.cpp spells it.
 * @param {State} filters
 */
function filterKey(filters) {
  const { thread, rank, state, idle, from, to } = filters;
  const flags = [idle, filters['thread-time']].map((flag) => (flag ? '1' : ''));
  return [thread, rank, state, ...flags, from, to].join('\n');
}

/**
 * The threads that spend enough of their samples in one wait, each with a sample of it.
 * @param {Sample[]} samples
 * @returns {FirstScreen['idle']}
 */
function idleThreads(samples) {
  return [...groupBy(samples, (sample) => [sample.thread])].flatMap(([thread, own]) => {
    const waits = [...groupBy(own, ({ wait }) => (wait === null ? [] : [wait])).values()];
    const commonest = waits.sort((a, b) => b.length - a.length)[0] ?? [];
    const isIdle = commonest.length * 100 >= own.length * data.threads[thread].idlePercent;
    return isIdle ? [{ sample: commonest[commonest.length - 1].id, threads: [thread] }] : [];
  });
}

/**
 * The narrowest screen that was made from all of these samples, so that each of its rows has all of its own.
 * @param {Sample[]} counted
 * @param {(screen: FirstScreen) => boolean} suits
 */
function coveringScreen(counted, suits) {
  const wanted = new Set(counted);
  const covers = data.screens
    .filter(suits)
    .map((screen) => ({ screen, samples: samplesOfSet(screen.counted) }))
    .filter(({ samples }) => samples.filter((sample) => wanted.has(sample)).length === wanted.size)
    .sort((a, b) => a.samples.length - b.samples.length);
  return { screen: covers[0]?.screen ?? data.screens[0], isExact: covers[0]?.samples.length === wanted.size };
}

/** @param {State} filters */
function chooseSamples(filters) {
  const { thread, rank, state, from, to, idle } = filters;
  const isChosen = data.threads.map(
    (each) =>
      (!thread ||
        thread === each.name ||
        thread === String(each.tid) ||
        (thread === 'main' && each.isMain)) &&
      (!rank || rank === String(each.rank)),
  );
  const ofChosenThreads = allSamples.filter((sample) => isChosen[sample.thread]);
  const inScope = ofChosenThreads.filter(({ time }) => !(from && time < +from) && !(to && time > +to));
  const passing = inScope.filter((sample) => sample.counted && (!state || sample.state === state));
  const threadsInScope = new Set(inScope.map((sample) => sample.thread));

  const prepared = data.screens.find((screen) => screen.filters === filterKey(filters));
  // The wall clock is the whole job's, so only an interval leaves it in force.
  const onlyCutsTime = !(thread || rank || state || idle || filters['thread-time']);
  const byWall = prepared?.byWall ?? (onlyCutsTime && data.screens[0].byWall);
  const waiting = byWall || idle || data.idle ? [] : idleThreads(inScope);
  const allIdle = waiting.length > 0 && waiting.length === threadsInScope.size;
  const aside = new Set(allIdle ? [] : waiting.flatMap(({ threads }) => threads));
  const counted = passing.filter((sample) => (byWall ? sample.wall > 0 : !aside.has(sample.thread)));

  const { screen, isExact } = prepared
    ? { screen: prepared, isExact: true }
    : coveringScreen(counted, (each) => each.byWall === byWall && (byWall || allIdle || !each.allIdle));
  const stillIdle = screen.idle
    .map(({ sample, threads }) => ({ sample, threads: threads.filter((id) => threadsInScope.has(id)) }))
    .filter(({ threads }) => threads.length > 0);
  const idleGroups = prepared || byWall ? stillIdle : allIdle ? [] : waiting;
  return {
    screen,
    isExact,
    predicts: !!prepared || onlyCutsTime,
    ofChosenThreads,
    passing,
    counted,
    idleGroups,
    allIdle,
  };
}
