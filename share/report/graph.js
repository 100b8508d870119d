// The call graph. Graphviz laid it out when the page was written; its numbers follow the filters.

/** The reader's own zoom, or 0 to fit the pane. */
let graphScale = 0;

/**
 * @param {Element} part
 * @param {Share} share
 */
function showShare(part, share) {
  const label = part.querySelector('text');
  if (label) label.textContent = part.matches('.edge') ? `\u2002${percent(share.value)}` : percent(share.value);
  part.classList.toggle('absent', share.hits === 0);
}

/**
 * @param {Count} count
 * @param {Element} picture
 */
function bringToLife(count, picture) {
  const drawn = new Set();
  for (const node of picture.querySelectorAll('.node')) {
    const id = Number(node.id.split('-')[1]);
    const share = count.shareOf(count.rowOf.get(id)?.traces ?? []);
    drawn.add(id);
    showShare(node, share);
    if (state.mine && !data.sites[id].mine) node.classList.add('absent');
    node.classList.toggle('match', holdsText(data.sites[id], state.text));
    node.classList.toggle('here', String(id) === state.site);
    const attributes = { style: `--share:${share.value * 100}%`, tabindex: '0', role: 'button', 'data-focus': node.id };
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.addEventListener('click', () => choose(id));
    node.addEventListener('keydown', (event) => /** @type {KeyboardEvent} */ (event).key === 'Enter' && choose(id));
  }
  const calls = groupBy(count.traces, (trace) => {
    const sites = trace.sites.filter((site) => drawn.has(site));
    return sites.slice(1).map((caller, level) => `call-${caller}-${sites[level]}`);
  });
  for (const edge of picture.querySelectorAll('.edge')) showShare(edge, count.shareOf(calls.get(edge.id) ?? []));
}

/**
 * @param {Count} count
 * @returns {Child[]}
 */
function graphView(count) {
  if (!data.graph.svg) return [el('p.empty', {}, data.graph.problem)];
  const picture = new DOMParser().parseFromString(data.graph.svg, 'image/svg+xml').documentElement;
  for (const unwanted of picture.querySelectorAll('.graph > polygon, title')) unwanted.remove();
  const drawing = picture.querySelector('.graph');
  drawing?.removeAttribute('class');
  drawing?.append(...picture.querySelectorAll('.cluster text')); // Over the arrows that cross them.
  bringToLife(count, picture);

  const natural = (parseFloat(picture.getAttribute('width') ?? '') * 4) / 3;
  const fitted = Math.min(1, Math.max(0.6, (byId('view').clientWidth - 64) / natural));
  /** @param {number} scale */
  const resize = (scale) => {
    graphScale = scale;
    picture.style.width = `${natural * (graphScale || fitted)}px`;
  };
  resize(graphScale);
  return [
    el('div.controls', {},
      el('span.grow', {}, `${picture.querySelectorAll('.node').length} of ${plural(count.rows.length, 'site')}. A dashed arrow passes sites left out.`),
      ownershipKey(),
      el('button', { 'aria-label': 'Zoom out', click: () => resize((graphScale || fitted) / 1.25) }, '−'),
      el('button', { 'aria-label': 'Zoom in', click: () => resize((graphScale || fitted) * 1.25) }, '+')),
    el('div.graph.card', {}, picture),
  ];
}
