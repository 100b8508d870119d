// The flame graph, drawn downwards from the outermost site.

const FLAME_ROW = 21;
const MOST_FLAME_ROWS = 300;
const MOST_FRAMES = 4000;
const OUTER_FLAME_ROWS = 4;
const NARROWEST_FRAME = 0.001;
const NARROWEST_LABEL = 44;
const LETTER_WIDTH = 6.5;

/**
 * @typedef {Trace & {steps: number[], handed: number[]}} Flame A trace with its sites and marks from the outside
 *   in, and those of them at which another thread or process takes over.
 * @typedef {{flames: Flame[], depth: number, row: number, left: number, width: number}} Box
 *   `depth` is the number of steps up to and with it.
 */

function foldsRecursion() {
  return data.unfolded === !!state.levels;
}

/**
 * @param {Count} count
 * @returns {Flame[]}
 */
function flamesOf(count) {
  const by = rankedBy();
  const siteOfFrame = data.siteOfFrame[by] ?? data.siteOfFrame.site;
  const root = mergedSite();
  /** @param {number[]} steps */
  const asDrawn = (steps) =>
    steps
      .map((step) => (step < 0 ? step : siteOfFrame[step]))
      .filter((step) => step < 0 || step === root || !state.mine || data.sites[step].mine)
      .filter((step, depth, all) => by !== 'module' || step !== all[depth - 1]);
  /** @type {(trace: Trace, owner: number[]) => Flame} */
  const flameOf = (trace, owner) => {
    const drawn = asDrawn(data.paths[trace.path].steps);
    const steps = root === null ? drawn : drawn.slice(drawn.indexOf(root));
    const frames = framesOn(trace.path);
    return {
      ...trace,
      // Each site stays where it first stands, so that its boxes add up to its share.
      steps: [...owner, ...(foldsRecursion() ? new Set(steps) : steps)],
      handed: data.paths[trace.path].joins.map((level) => siteOfFrame[frames[level - 1]]),
    };
  };
  if (by in data.siteOfFrame) {
    const traces =
      root === null ? count.traces : count.traces.filter(({ path }) => sitesOn(path, by).includes(root));
    return traces.map((trace) => flameOf(trace, []));
  }
  return count.ranking(by).flatMap(({ site, traces }) => traces.map((trace) => flameOf(trace, [site])));
}

/**
 * @param {string} site As the state holds it.
 * @returns {number?} Null unless the flame graph can have boxes of it under several callers.
 */
function mergeable(site) {
  return /^\d+$/.test(site) && rankedBy() in data.siteOfFrame && data.sites[+site]?.by === rankedBy()
    ? +site
    : null;
}

/** The site whose boxes are drawn as one, with all that it calls. */
function mergedSite() {
  return mergeable(state.root);
}

function mergeButton() {
  const [root, chosen] = [mergedSite(), mergeable(state.site)];
  return [
    root !== null &&
      el(
        'button.chip.clip',
        { id: 'unmerge', click: () => go({ root: '', zoom: '' }) },
        `✕ All of ${labelOf(data.sites[root])}`,
      ),
    chosen !== null &&
      chosen !== root &&
      el(
        'button',
        {
          id: 'merge',
          title: 'Draw the chosen site as one box, whoever calls it',
          click: () => go({ root: state.site, zoom: '' }),
        },
        'Merge its boxes',
      ),
  ];
}

/**
 * The zoom is kept as a sample and a depth, which say the same under any filter that keeps that sample's stack.
 * @param {Flame[]} flames
 */
function zoomedSteps(flames) {
  const [id, depth] = state.zoom.split('.').map(Number);
  const path = sampleWithId.get(id)?.path;
  const alike = flames.filter((flame) => flame.path === path);
  const flame = alike.find(({ samples }) => samples.some((sample) => sample.id === id)) ?? alike[0];
  return flame?.steps.slice(0, depth) ?? [];
}

/**
 * Where the label is too long for the box, its outer scopes give way first.
 * @param {string} label
 * @param {number} pixels
 */
function frameText(label, pixels) {
  if (pixels < NARROWEST_LABEL) return '';
  const scope = scopeOf(label);
  return scope && label.length * LETTER_WIDTH > pixels
    ? `…${label.slice(scope.length, 300)}`
    : label.slice(0, 300);
}

/**
 * @param {Count} count
 * @param {Box} box
 * @param {number} pixels The graph's width.
 */
function frameButton(count, { flames, depth, row, left, width }, pixels) {
  const id = flames[0].steps[depth - 1];
  const site = data.sites[id];
  const share = count.shareOf(flames);
  const label = site
    ? labelOf(site)
    : depth === 0
      ? mergedSite() === null
        ? 'All samples'
        : 'All its callers'
      : data.marks[-1 - id];
  const zoom = depth === 0 ? '' : `${flames[0].samples[0].id}.${depth}`;
  // On a phone the panel covers the graph, so it waits for a second tap.
  const opens = () => site && (!phone.matches || state.zoom === zoom);
  const shade = 48 + ([...label.slice(0, 12)].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % 5) * 5;
  const isHanded = flames.some(({ handed }) => handed.includes(id));
  const button = el(
    'button.frame',
    {
      title: `${label}\n${percent(share.value)}, ${plural(share.hits, 'sample')}${isHanded ? '\nDone by another thread or process' : ''}`,
      style: `top:${row * FLAME_ROW}px;left:${left * 100}%;width:${width * 100}%;--shade:${shade}%`,
      tabindex: row === 0 ? 0 : -1,
      'data-focus': `frame ${zoom}`,
      click: () => go({ zoom, ...(opens() && { site: String(id), sample: '', via: '' }) }),
    },
    frameText(label, width * pixels),
  );
  if (site) button.classList.add(toneOf(site));
  button.classList.toggle('handed', isHanded);
  button.classList.toggle('match', foundSteps().has(id));
  button.classList.toggle('here', !!site && String(id) === state.site);
  return button;
}

/** @param {KeyboardEvent} event */
function moveInFlame(event) {
  const from = /** @type {HTMLElement} */ (event.target);
  const frames = /** @type {HTMLElement[]} */ ([...(from.parentElement?.children ?? [])]);
  /** @param {HTMLElement} frame */
  const ends = ({ style }) => [parseFloat(style.left), parseFloat(style.left) + parseFloat(style.width)];
  /** @param {number} step */
  const inRow = (step) =>
    frames.filter((frame) => parseFloat(frame.style.top) === parseFloat(from.style.top) + step * FLAME_ROW);
  /** @param {HTMLElement} frame */
  const overlaps = (frame) =>
    Math.min(ends(frame)[1], ends(from)[1]) - Math.max(ends(frame)[0], ends(from)[0]) > 0.01;
  const moves = {
    ArrowLeft: () => inRow(0)[inRow(0).indexOf(from) - 1],
    ArrowRight: () => inRow(0)[inRow(0).indexOf(from) + 1],
    ArrowUp: () => inRow(-1).find(overlaps),
    ArrowDown: () => inRow(1).find(overlaps),
  };
  if (!Object.hasOwn(moves, event.key)) return;
  event.preventDefault();
  moves[/** @type {keyof typeof moves} */ (event.key)]()?.focus();
}

/**
 * The boxes of the next row, from left to right.
 * @param {Box[]} boxes
 * @param {number} whole The weight of the graph's width.
 * @returns {Box[]}
 */
function boxesBelow(boxes, whole) {
  return boxes.flatMap(({ flames, depth, row, left }) =>
    [...groupBy(flames, (flame) => flame.steps.slice(depth, depth + 1)).values()]
      .map((own) => ({ flames: own, depth: depth + 1, row: row + 1, width: weightOf(own) / whole }))
      .filter(({ width }) => width >= NARROWEST_FRAME)
      .sort((a, b) => b.width - a.width)
      .map((box) => ({ ...box, left: (left += box.width) - box.width })),
  );
}

/**
 * @param {Count} count
 * @returns {Child[]}
 */
function flameView(count) {
  const all = flamesOf(count);
  if (all.length === 0)
    return [
      el('div.controls', {}, mergeButton()),
      el('p.empty', {}, 'This site is on none of the counted samples.'),
    ];
  const zoomed = zoomedSteps(all);
  /** @type {(depth: number, row: number) => Box} */
  const wholeRow = (depth, row) => {
    const steps = zoomed.slice(0, depth);
    const flames = all.filter((flame) => steps.every((site, at) => flame.steps[at] === site));
    return { flames, depth, row, left: 0, width: 1 };
  };

  const pixels = byId('view').clientWidth - 40;
  const graph = el('div.flame', { keydown: moveInFlame });
  let rows = 0;
  for (let depth = 0; depth < zoomed.length; depth = Math.max(depth + 1, zoomed.length - OUTER_FLAME_ROWS)) {
    graph.appendChild(frameButton(count, wholeRow(depth, rows++), pixels)).classList.add('outer');
  }
  const top = wholeRow(zoomed.length, rows);
  let boxes = [top];
  for (; boxes.length > 0 && rows < MOST_FLAME_ROWS && graph.childElementCount < MOST_FRAMES; rows++) {
    graph.append(...boxes.map((box) => frameButton(count, box, pixels)));
    boxes = boxesBelow(boxes, weightOf(top.flames));
  }
  graph.style.height = `${rows * FLAME_ROW}px`;

  const grain = rankedBy() in data.siteOfFrame ? rankedBy() : 'site';
  const toggleLevels = () => go({ levels: state.levels ? '' : '1', zoom: '' });
  return [
    el(
      'div.controls',
      {},
      zoomed.length > 0 &&
        el(
          'button.chip',
          { id: 'unzoom', click: () => go({ zoom: '' }) },
          `✕ Zoomed to ${percent(count.shareOf(top.flames).value)}`,
        ),
      el(
        'span.grow',
        {},
        `Callers are above callees, as wide as their ${count.measure}. Choose a site to zoom.`,
      ),
      mergeButton(),
      ownershipKey(),
      all.some(({ handed }) => handed.length > 0) && el('span.key.handed', {}, 'Another thread takes over'),
      all.some(({ path }) => new Set(sitesOn(path, grain)).size < sitesOn(path, grain).length) &&
        el(
          'label',
          {},
          el('input', { id: 'levels', type: 'checkbox', checked: foldsRecursion(), change: toggleLevels }),
          'Fold recursion',
        ),
      rankingMenu(),
    ),
    graph,
    boxes.length > 0 && el('p.empty', {}, 'The stacks go deeper. Zoom to a site near the bottom to go on.'),
  ];
}

let revealedSearch = '';

/** Once for each search, so that the reader can scroll away. */
function revealFoundFrame() {
  const search = state.view === 'flame' ? state.text : '';
  const boxes = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('.frame.match')]);
  if (search !== revealedSearch)
    boxes.sort((a, b) => b.offsetWidth - a.offsetWidth)[0]?.scrollIntoView({ block: 'center' });
  revealedSearch = search;
}
