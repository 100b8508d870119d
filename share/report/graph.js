// The call graph. Graphviz laid it out when the page was written; its numbers follow the filters.

/** The reader's own zoom, or 0 to fit the pane. */
let graphScale = 0;

const graphSites = new Set(
  [...data.graph.svg.matchAll(/<g id="site(?:-|&#45;)(\d+)"/g)].map((match) => +match[1]),
);

/**
 * The sites that the arrows from one site lead to.
 * @param {Count} count
 * @param {number} caller
 */
function arrowsFrom(count, caller) {
  return count.rank(count.rowOf.get(caller)?.traces ?? [], ({ sites }) =>
    sites.filter((site) => graphSites.has(site)).filter((_, level, drawn) => drawn[level + 1] === caller),
  );
}

/**
 * @param {Element} part
 * @param {Share} share
 */
function showShare(part, share) {
  const label = part.querySelector('text');
  if (label)
    label.textContent = part.matches('.edge') ? `\u2002${percent(share.value)}` : percent(share.value);
  part.classList.toggle('absent', share.hits === 0);
}

/**
 * @param {Count} count
 * @param {Element} picture
 */
function bringToLife(count, picture) {
  for (const node of picture.querySelectorAll('.node')) {
    const id = Number(node.id.split('-')[1]);
    const share = count.shareOf(count.rowOf.get(id)?.traces ?? []);
    showShare(node, share);
    if (state.mine && !data.sites[id].mine) node.classList.add('absent');
    node.classList.toggle('match', holdsText(data.sites[id], state.text));
    node.classList.toggle('here', String(id) === state.site);
    const attributes = {
      style: `--share:${share.value * 100}%`,
      tabindex: '0',
      role: 'button',
      'data-focus': node.id,
    };
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.addEventListener('click', () => choose(id));
    node.addEventListener(
      'keydown',
      (event) => /** @type {KeyboardEvent} */ (event).key === 'Enter' && choose(id),
    );
  }
  for (const edge of picture.querySelectorAll('.edge')) {
    const [, caller, callee] = edge.id.split('-').map(Number);
    showShare(
      edge,
      count.shareOf(arrowsFrom(count, caller).find((row) => row.site === callee)?.traces ?? []),
    );
    edge.addEventListener('click', () => readSamples(caller, `arrow.${callee}`));
  }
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
    el(
      'div.controls',
      {},
      el(
        'span.grow',
        {},
        `The ${plural(graphSites.size, 'site')} that tell the most. A dashed arrow passes sites left out.`,
      ),
      ownershipKey(),
      el('button', { 'aria-label': 'Zoom out', click: () => resize((graphScale || fitted) / 1.25) }, '−'),
      el('button', { 'aria-label': 'Zoom in', click: () => resize((graphScale || fitted) * 1.25) }, '+'),
    ),
    el('div.graph.card', {}, picture),
  ];
}
