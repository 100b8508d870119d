// Each thread's samples over time. Dragging picks an interval, and a click opens a sample.

const MOST_CANVAS_PIXELS = 16000;

function timeAxis() {
  const most = byId('view').clientWidth / 110;
  const power = 10 ** Math.floor(Math.log10(data.duration / most));
  const step = power * ([1, 2, 5].find((factor) => data.duration / (power * factor) <= most) ?? 10);
  const ticks = Array.from({ length: Math.ceil((data.duration * 0.94) / step) }, (_, index) => index * step);
  return el(
    'div.axis',
    {},
    ticks.map((time) =>
      el('span', { style: `left:${(100 * time) / data.duration}%` }, `${+time.toPrecision(6)} s`),
    ),
  );
}

/**
 * The resident size of all processes, from nothing to its highest.
 * @returns {Child[]}
 */
function memoryLane() {
  const most = data.memory.reduce((best, [, bytes]) => Math.max(best, bytes), 0);
  if (most === 0) return [];
  const steps = data.memory.map(
    ([time, bytes]) => `H${(100 * time) / data.duration}V${100 - (96 * bytes) / most}`,
  );
  const [unit, name] = most < 1e9 ? [1e6, 'MB'] : [1e9, 'GB'];
  return [
    el('span.memory-name.faint', {}, `Memory, up to ${+(most / +unit).toPrecision(2)} ${name}`),
    svgElement(
      'svg',
      { class: 'memory', viewBox: '0 0 100 100', preserveAspectRatio: 'none' },
      svgElement('path', { d: `M0 100${steps.join('')}z` }),
    ),
  ];
}

/**
 * A canvas cannot read the theme's variables itself.
 * @param {string} name
 */
function themeColour(name) {
  const probe = document.body.appendChild(el('span', { style: `color:var(--${name})` }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Sample[][]} lanes
 * @param {Set<Sample>} strong The others are faded.
 */
function paintLanes(canvas, lanes, strong) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  const colours = Object.fromEntries(data.states.map((name) => [name, themeColour(name)]));
  const height = canvas.height / lanes.length;
  const gap = Math.floor(height / 8);
  // On a phone each lane has its name above it.
  const top = phone.matches ? Math.floor(height / 2) : gap;
  /** @param {number} time */
  const x = (time) => Math.round((time / data.duration) * canvas.width);
  lanes.forEach((samples, lane) =>
    samples.forEach((sample, index) => {
      // Instants fall at random in their slots, so each sample reaches halfway to its neighbours.
      const { time, weight } = sample;
      const left = x(Math.max(time - weight, ((samples[index - 1]?.time ?? time - weight) + time) / 2));
      const right = x(Math.min(time + weight, ((samples[index + 1]?.time ?? time + weight) + time) / 2));
      context.globalAlpha = strong.has(sample) ? 1 : 0.28;
      context.fillStyle = colours[sample.state];
      context.fillRect(
        left,
        lane * height + top,
        Math.max(1, right - left - (right - left > 3 ? 1 : 0)),
        height - top - gap,
      );
    }),
  );
}

/**
 * @param {HTMLElement} area
 * @param {Sample[][]} lanes Only the samples that pass the filters.
 */
function listenForDrag(area, lanes) {
  const brush = area.appendChild(el('div.brush', { hidden: true }));
  /** @type {(from: number, to: number) => void} */
  const show = (from, to) => {
    brush.hidden = false;
    brush.style.left = `${(100 * Math.max(0, from)) / data.duration}%`;
    brush.style.right = `${Math.max(0, 100 - (100 * to) / data.duration)}%`;
  };
  if (state.from || state.to) show(+state.from, state.to ? +state.to : data.duration);

  /** @param {PointerEvent} event */
  const timeAt = ({ clientX }) =>
    data.duration *
    Math.min(1, Math.max(0, (clientX - area.getBoundingClientRect().left) / area.clientWidth));
  /** @type {PointerEvent?} */
  let start = null;
  /** @param {PointerEvent} event */
  const draggedTo = (event) =>
    start &&
    Math.abs(event.clientX - start.clientX) > 3 &&
    [timeAt(start), timeAt(event)].sort((a, b) => a - b);
  area.onpointerdown = (event) => {
    start = event.button === 0 ? event : null;
    area.setPointerCapture(event.pointerId);
  };
  /** @param {PointerEvent} event */
  const sampleAt = (event) => {
    const lane =
      lanes[
        Math.floor(((event.clientY - area.getBoundingClientRect().top) / area.clientHeight) * lanes.length)
      ];
    const time = timeAt(event);
    return lane?.length
      ? lane.reduce((best, each) => (Math.abs(each.time - time) < Math.abs(best.time - time) ? each : best))
      : null;
  };
  area.onpointercancel = render;
  area.onpointermove = (event) => {
    const ends = draggedTo(event);
    if (ends) show(ends[0], ends[1]);
    const sample = sampleAt(event);
    area.title = !sample
      ? ''
      : sample.wantsLock && sample.holder === null
        ? `${sample.doing}. ${UNKNOWN_HOLDER}.`
        : sample.doing;
  };
  area.onpointerup = (event) => {
    const ends = draggedTo(event);
    const digits = Math.max(0, 3 - Math.floor(Math.log10(data.duration)));
    if (ends) return go({ from: String(+ends[0].toFixed(digits)), to: String(+ends[1].toFixed(digits)) });
    const nearest = start && sampleAt(event);
    if (nearest) readSample(nearest.id);
  };
}

/**
 * @param {Count} count
 * @param {number?} chosen
 * @returns {Child[]}
 */
function timelineView(count, chosen) {
  const lanes = [...groupBy(count.ofChosenThreads, (sample) => [sample.thread]).values()];
  lanes.sort(([a], [b]) => +count.idle.has(a.thread) - +count.idle.has(b.thread) || a.thread - b.thread);
  const laneHeight = Math.max(
    1,
    Math.min(
      phone.matches ? 36 : Math.min(28, Math.max(13, Math.floor(560 / lanes.length))),
      Math.floor(MOST_CANVAS_PIXELS / lanes.length),
    ),
  );
  const height = lanes.length * laneHeight;
  const sharpness = Math.min(devicePixelRatio, (2 * MOST_CANVAS_PIXELS) / height);
  const canvas = /** @type {HTMLCanvasElement} */ (
    el('canvas', { height: height * sharpness, style: `height:${height}px` })
  );

  const found = countWith(state.text);
  let strong = samplesIn(
    [found, found.waiting].flatMap((tally) => (chosen === null ? tally.traces : tally.rowOf(chosen).traces)),
  );
  if (state.mine)
    strong = strong.filter(({ path }) => sitesOn(path, 'site').some((site) => data.sites[site].mine));
  const faded = [
    'are idle or filtered out',
    isSearching() && 'do not match the search',
    chosen !== null && 'lack the chosen site',
    state.mine && 'lack your code',
  ].filter(Boolean);
  const unheld = count.passing.filter(({ wantsLock, holder }) => wantsLock && holder === null).length;
  new ResizeObserver(() => {
    canvas.width = canvas.clientWidth * sharpness;
    paintLanes(canvas, lanes, new Set(strong));
  }).observe(canvas);

  const area = el('div.lanes', {}, canvas);
  const passing = new Set(count.listed);
  listenForDrag(
    area,
    lanes.map((lane) => lane.filter((sample) => passing.has(sample))),
  );
  const names =
    laneHeight < 10
      ? []
      : lanes.map(([{ thread }]) => {
          const { label, tid } = data.threads[thread];
          return el(
            `button.link.clip.${count.idle.has(thread) ? 'faint' : ''}`,
            {
              title: `Count only ${label}`,
              'data-focus': `lane ${thread}`,
              click: () => go({ thread: String(tid) }),
            },
            label,
          );
        });
  return [
    el(
      'div.controls',
      {},
      el(
        'span.grow',
        {},
        `Drag to pick an interval, or click a sample. Faded ones ${faded.join(', or ')}.`,
        unheld > 0 && ` In ${plural(unheld, 'sample')} a thread waits for a lock whose holder is unknown.`,
      ),
      data.states
        .filter((name) => allSamples.some((sample) => sample.state === name))
        .map((name) => el(`span.key.${name}`, {}, name)),
    ),
    el(
      'div.timeline.card',
      { style: `--lane:${laneHeight}px` },
      timeAxis(),
      ...memoryLane(),
      el('div.lane-names', {}, names),
      area,
    ),
  ];
}

/** Why the typed interval cannot be used, or nothing. */
function intervalProblem() {
  const [from, to] = [byId('from'), byId('to')];
  if (!from.validity.valid || !to.validity.valid) return 'Give seconds since the start, such as 2.5.';
  if (from.value && to.value && +from.value > +to.value)
    return `The start, ${from.value} s, is later than the end, ${to.value} s.`;
  return '';
}

/** The fields are never replaced, so that typing in one goes on undisturbed. */
function setUpInterval() {
  byId('to').placeholder = String(+data.duration.toPrecision(3));
  byId('interval').onchange = () => {
    if (!intervalProblem()) remember({ from: byId('from').value, to: byId('to').value });
    renderAfterClick();
  };
}

let shownInterval = '';

function showInterval() {
  const interval = `${state.from} ${state.to}`;
  for (const end of /** @type {const} */ (['from', 'to'])) {
    if (interval !== shownInterval && byId(end).value !== state[end]) byId(end).value = state[end];
  }
  shownInterval = interval;
  byId('interval-problem').textContent = intervalProblem();
  byId('interval').hidden = state.view !== 'timeline';
}
