// The call graph. Graphviz laid it out when the page was written; its numbers follow the filters.

const ZOOM_STEP = 1.25;
const LEAST_READABLE_SCALE = 0.6;

/**
 * How the reader has moved the graph: its scale, and the point at the middle of the card, in parts of the
 * picture's size. Null until the graph is first shown.
 * @type {{scale: number, x: number, y: number}?}
 */
let graphCamera = null;
let graphChoice = '';

const graphSites = new Set(
  [...data.graph.svg.matchAll(/<g id="site(?:-|&#45;)(\d+)"/g)].map((match) => +match[1]),
);

/**
 * The sites that the arrows from one site lead to.
 * @param {Count} count
 * @param {number} caller
 */
function arrowsFrom(count, caller) {
  return count.rank(count.rowOf(caller).traces, ({ path }) =>
    sitesOn(path, data.sites[caller].by in data.siteOfFrame ? data.sites[caller].by : 'site')
      .filter((site) => graphSites.has(site))
      .filter((_, level, drawn) => drawn[level + 1] === caller),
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
    const share = count.rowOf(id).share;
    showShare(node, share);
    if (state.mine && !data.sites[id].mine) node.classList.add('absent');
    node.classList.toggle('match', foundSteps().has(id));
    node.classList.toggle('here', String(id) === state.site);
    const attributes = {
      style: `--share:${share.value * 100}%`,
      tabindex: '0',
      role: 'button',
      'data-focus': node.id,
    };
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.addEventListener('click', () => choose(id));
    node.addEventListener('keydown', (event) => {
      if (!['Enter', ' '].includes(/** @type {KeyboardEvent} */ (event).key)) return;
      event.preventDefault();
      choose(id);
    });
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

/** The card that the picture scrolls in. */
class GraphWindow {
  /** @param {HTMLElement} card */
  constructor(card) {
    this.card = card;
    this.picture = /** @type {SVGSVGElement} */ (card.querySelector('svg'));
    // Graphviz measures in points.
    this.width = (this.picture.viewBox.baseVal.width * 4) / 3;
    this.height = (this.picture.viewBox.baseVal.height * 4) / 3;
  }

  /**
   * Where the middle of an element is on the picture.
   * @param {Element} node
   */
  pointOf(node) {
    const [part, whole] = [node.getBoundingClientRect(), this.picture.getBoundingClientRect()];
    return {
      x: (part.left + part.width / 2 - whole.left) / whole.width,
      y: (part.top + part.height / 2 - whole.top) / whole.height,
    };
  }

  /** @param {NonNullable<typeof graphCamera>} camera */
  show(camera) {
    graphCamera = camera;
    this.picture.style.width = `${this.width * camera.scale}px`;
    const now = this.pointOf(this.card);
    this.card.scrollBy(
      (camera.x - now.x) * this.width * camera.scale,
      (camera.y - now.y) * this.height * camera.scale,
    );
  }

  fittingScale() {
    return Math.min(
      1,
      (this.card.clientWidth - 22) / this.width,
      (this.card.clientHeight - 22) / this.height,
    );
  }

  /** The chosen node, or else the one nearest to the middle, so that a zoom never ends on empty paper. */
  anchor() {
    const middle = this.pointOf(this.card);
    /** @param {{x: number, y: number}} point */
    const distance = ({ x, y }) => Math.hypot((x - middle.x) * this.width, (y - middle.y) * this.height);
    const chosen = this.card.querySelector('.node.here');
    const points = (chosen ? [chosen] : [...this.card.querySelectorAll('.node')]).map((node) =>
      this.pointOf(node),
    );
    return points.sort((a, b) => distance(a) - distance(b))[0] ?? middle;
  }

  /** @param {number} factor */
  zoom(factor) {
    const scale = Math.min(4, Math.max(this.fittingScale(), (graphCamera?.scale ?? 1) * factor));
    this.show({ scale, ...this.anchor() });
  }

  /**
   * Firefox's scrollIntoView does not serve a part of a picture.
   * @param {Element} node
   */
  reveal(node) {
    const [part, card] = [node.getBoundingClientRect(), this.card.getBoundingClientRect()];
    const isInside =
      part.left >= card.left &&
      part.right <= card.right &&
      part.top >= card.top &&
      part.bottom <= card.bottom;
    if (!isInside) this.show({ scale: graphCamera?.scale ?? 1, ...this.pointOf(node) });
  }

  fit() {
    this.show({ scale: this.fittingScale(), x: 0.5, y: 0.5 });
  }

  /**
   * At a size that can be read, about the chosen site or else the ranking's first.
   * @param {number?} first
   */
  reset(first) {
    const scale = Math.max(LEAST_READABLE_SCALE, Math.min(1, (this.card.clientWidth - 22) / this.width));
    const node = ['.node.here', `#site-${first}`, '.node.mine', '.node']
      .map((kind) => this.card.querySelector(kind))
      .find(Boolean);
    this.show({ scale, ...(node ? this.pointOf(node) : { x: 0.5, y: 0 }) });
  }

  /** A finger scrolls the card by itself. */
  panByDragging() {
    const { card } = this;
    /** @type {{x: number, y: number}?} */
    let grip = null;
    let hasMoved = false;
    card.onpointerdown = ({ button, pointerType, target, clientX, clientY, offsetX, offsetY }) => {
      const isOnScrollBar = target === card && (offsetX >= card.clientWidth || offsetY >= card.clientHeight);
      grip = button === 0 && pointerType !== 'touch' && !isOnScrollBar ? { x: clientX, y: clientY } : null;
      hasMoved = false;
    };
    card.onpointermove = ({ buttons, pointerId, clientX: x, clientY: y }) => {
      if (!grip || buttons === 0 || (!hasMoved && Math.hypot(x - grip.x, y - grip.y) < 4)) return;
      hasMoved = true;
      card.setPointerCapture(pointerId);
      card.scrollBy(grip.x - x, grip.y - y);
      grip = { x, y };
    };
    card.addEventListener('click', (event) => hasMoved && event.stopPropagation(), true);
    card.addEventListener(
      'focusin',
      ({ target }) => target instanceof SVGElement && target.matches(':focus-visible') && this.reveal(target),
    );
    card.onscroll = () => {
      if (graphCamera && card.isConnected) graphCamera = { ...graphCamera, ...this.pointOf(card) };
    };
  }
}

function graphWindow() {
  return new GraphWindow(byId('graph'));
}

/**
 * Once the graph is on the page: as the reader left it, with a newly chosen node in sight.
 * @param {Count} count
 */
function placeGraph(count) {
  if (!byId('graph')) return;
  const shown = graphWindow();
  shown.panByDragging();
  if (graphCamera) shown.show(graphCamera);
  else shown.reset(firstSite(count));
  const chosen = graphChoice === state.site ? null : shown.card.querySelector('.node.here');
  graphChoice = state.site;
  if (!chosen) return;
  shown.reveal(chosen);
  if (phone.matches) byId('view').scrollIntoView({ block: 'start' });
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

  /** @type {(id: string, label: string, meaning: string, click: () => void) => HTMLElement} */
  const button = (id, label, meaning, click) =>
    el('button', { id, title: meaning, 'aria-label': meaning, click }, label);
  return [
    el(
      'div.controls',
      {},
      el(
        'span.grow.legend',
        {},
        `The ${plural(graphSites.size, 'site')} that tell the most. A dashed arrow passes sites left out. Drag to move.`,
      ),
      ownershipKey(),
      el(
        'span.buttons',
        {},
        button('zoom-out', '−', 'Zoom out (-)', () => graphWindow().zoom(1 / ZOOM_STEP)),
        button('zoom-in', '+', 'Zoom in (+)', () => graphWindow().zoom(ZOOM_STEP)),
        button('fit', 'Fit', 'Fit the whole graph (f)', () => graphWindow().fit()),
        button('reset', 'Reset', 'Reset the zoom (0)', () => graphWindow().reset(firstSite(count))),
      ),
    ),
    el('div.graph.card', { id: 'graph', tabindex: 0 }, picture),
  ];
}
