// The flame graph, drawn downwards from the outermost site.

const MISSING_FRAMES = -1;
const FLAME_ROW = 21;
const MOST_FLAME_ROWS = 300;
const OUTER_FLAME_ROWS = 4;
const NARROWEST_FRAME = 0.001;

/** @typedef {Trace & {steps: number[]}} Flame A trace with its sites from the outside in. */

/** @param {number} path */
function stepsOf(path) {
  const { sites, end } = data.paths[path];
  const steps = sites.filter(
    (site, level) =>
      (!state.mine || data.sites[site].mine) && (data.by !== 'module' || site !== sites[level + 1]),
  );
  if (end === 'cut' || sites.length === 0) steps.push(MISSING_FRAMES);
  return steps.reverse();
}

/**
 * The zoom is kept as a path and a depth, which say the same under any filter.
 * @returns {number[]}
 */
function zoomedSteps() {
  const [path, depth] = state.zoom.split('.').map(Number);
  return state.zoom && data.paths[path] ? stepsOf(path).slice(0, depth) : [];
}

/**
 * @param {Count} count
 * @param {Flame[]} flames Those that pass through the frame.
 * @param {number} depth The number of steps up to and with it.
 * @param {{row: number, left: number, width: number}} place
 */
function frameButton(count, flames, depth, { row, left, width }) {
  const id = flames[0].steps[depth - 1];
  const site = data.sites[id];
  const share = count.shareOf(flames);
  const label = site ? labelOf(site) : depth === 0 ? 'All samples' : '[missing frames]';
  const zoom = depth === 0 ? '' : `${flames[0].path}.${depth}`;
  // On a phone the panel covers the graph, so it waits for a second tap.
  const opens = () => site && (!phone.matches || state.zoom === zoom);
  const shade = 48 + ([...label.slice(0, 12)].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % 5) * 5;
  const button = el(
    'button.frame',
    {
      title: `${label}\n${percent(share.value)}, ${plural(share.hits, 'sample')}`,
      style: `top:${row * FLAME_ROW}px;left:${left * 100}%;width:${width * 100}%;--shade:${shade}%`,
      tabindex: row === 0 ? 0 : -1,
      'data-focus': `frame ${zoom}`,
      click: () => go({ zoom, ...(opens() && { site: String(id), sample: '', via: '' }) }),
    },
    width > 0.012 && (site && width < 0.25 ? label.slice(scopeOf(site).length) : label),
  );
  if (site) button.classList.add(toneOf(site));
  button.classList.toggle('match', !!site && holdsText(site, state.text));
  button.classList.toggle('here', !!site && String(id) === state.site);
  return button;
}

/** @param {KeyboardEvent} event */
function moveInFlame(event) {
  const from = /** @type {HTMLElement} */ (event.target);
  const frames = /** @type {HTMLElement[]} */ ([...(from.parentElement?.children ?? [])]);
  /** @param {number} step */
  const inRow = (step) => frames.filter((frame) => frame.offsetTop === from.offsetTop + step * FLAME_ROW);
  /** @param {HTMLElement} frame */
  const order = (frame) => frames.indexOf(frame) - frames.indexOf(from);
  // Each frame is followed by its children.
  const moves = {
    ArrowLeft: () =>
      inRow(0)
        .filter((frame) => order(frame) < 0)
        .at(-1),
    ArrowRight: () => inRow(0).find((frame) => order(frame) > 0),
    ArrowUp: () =>
      inRow(-1)
        .filter((frame) => order(frame) < 0)
        .at(-1),
    ArrowDown: () => inRow(1).find((frame) => order(frame) === 1),
  };
  if (!Object.hasOwn(moves, event.key)) return;
  event.preventDefault();
  moves[/** @type {keyof typeof moves} */ (event.key)]()?.focus();
}

/**
 * @param {Count} count
 * @returns {Child[]}
 */
function flameView(count) {
  const all = count.traces.map((trace) => ({ ...trace, steps: stepsOf(trace.path) }));
  /** @param {number[]} steps */
  const under = (steps) => all.filter((flame) => steps.every((site, depth) => flame.steps[depth] === site));
  const zoomed = under(zoomedSteps()).length > 0 ? zoomedSteps() : [];
  const whole = weightOf(under(zoomed));

  const graph = el('div.flame', { keydown: moveInFlame });
  let rows = 0;
  for (let depth = 0; depth < zoomed.length; depth = Math.max(depth + 1, zoomed.length - OUTER_FLAME_ROWS)) {
    const outer = frameButton(count, under(zoomed.slice(0, depth)), depth, {
      row: rows++,
      left: 0,
      width: 1,
    });
    outer.classList.add('outer');
    graph.append(outer);
  }

  /** @type {(flames: Flame[], depth: number, row: number, left: number) => void} */
  const draw = (flames, depth, row, left) => {
    const width = weightOf(flames) / whole;
    if (width < NARROWEST_FRAME || row >= MOST_FLAME_ROWS) return;
    rows = Math.max(rows, row + 1);
    graph.append(frameButton(count, flames, depth, { row, left, width }));
    const children = [...groupBy(flames, (flame) => flame.steps.slice(depth, depth + 1)).values()];
    for (const child of children.sort((a, b) => weightOf(b) - weightOf(a))) {
      draw(child, depth + 1, row + 1, left);
      left += weightOf(child) / whole;
    }
  };
  draw(under(zoomed), zoomed.length, rows, 0);
  graph.style.height = `${rows * FLAME_ROW}px`;

  return [
    el(
      'div.controls',
      {},
      zoomed.length > 0 &&
        el(
          'button.chip',
          { id: 'unzoom', click: () => go({ zoom: '' }) },
          `✕ Zoomed to ${percent(count.shareOf(under(zoomed)).value)}`,
        ),
      el('span.grow', {}, 'Callers are above callees. Choose a site to zoom.'),
      ownershipKey(),
    ),
    graph,
    rows >= MOST_FLAME_ROWS &&
      el('p.empty', {}, 'The stacks go deeper. Zoom to a site near the bottom to go on.'),
  ];
}
