// The picture of the call graph, and how the reader moves it.

const ZOOM_STEP = 1.25;
const LEAST_READABLE_SCALE = 0.6;

/**
 * How the reader has moved the graph: its scale, and the point at the middle of the card, in parts of the
 * picture's size.
 * @typedef {{scale: number, x: number, y: number}} Camera
 */

/** @type {Camera?} Null until the graph is first shown. */
let graphCamera = null;
let graphChoice = '';
/** The camera is of a picture with these nodes. */
let graphTopic = '';

const NODE_LETTERS = 36;
const NODE_LETTER_WIDTH = 6.7;
const NODE_LINE = 15;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @param {Row} row */
function nodeLines({ site: id, share }) {
  const site = data.sites[id];
  /** @param {string} text */
  const end = (text) => (text.length > NODE_LETTERS ? `…${text.slice(1 - NODE_LETTERS)}` : text);
  const source = site.mine && site.by !== 'function' ? sourceOf(site) : '';
  return [
    `${percent(share.value)} ${end(site.place)}`,
    site.name !== site.place && end(site.name),
    source.length > NODE_LETTERS ? `${source.slice(0, NODE_LETTERS - 1)}…` : source,
  ].flatMap((line) => (line ? [line] : []));
}

/**
 * @param {Row} row
 * @param {Rectangle} box
 */
function graphNode(row, { x, y, width, height }) {
  const id = row.site;
  const node = svgElement(
    'g',
    {
      id: `site-${id}`,
      class: `node ${toneOf(data.sites[id])}`,
      style: `--share:${row.share.value * 100}%`,
      tabindex: 0,
      role: 'button',
    },
    svgElement('title', {}, labelOf(data.sites[id])),
    svgElement('rect', { x: x - width / 2, y, width, height, rx: 6 }),
    ...nodeLines(row).map((line, index) => svgElement('text', { x, y: y + NODE_LINE * (index + 1) }, line)),
  );
  node.classList.toggle('absent', !!state.mine && !data.sites[id].mine);
  node.classList.toggle('match', foundSteps().has(id));
  node.classList.toggle('here', String(id) === state.site);
  node.addEventListener('click', () => choose(id));
  node.addEventListener('keydown', (event) => {
    if (!['Enter', ' '].includes(event.key)) return;
    event.preventDefault();
    choose(id);
  });
  return node;
}

/**
 * @param {Call} call
 * @param {Point[]} points
 * @param {Point[]} labels Where heavier calls have theirs. One that would cover another is left out.
 */
function graphEdge({ caller, callee, share, isDirect }, points, labels) {
  const curves = points.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = points[index];
    const middle = (fromY + y) / 2;
    return caller === callee
      ? `C${x + 30} ${fromY} ${x + 30} ${y} ${x} ${y}`
      : `C${fromX} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  const [[fromX, fromY], [toX, toY]] = points.slice(-2);
  const [x, y] = [(fromX + 3 * toX) / 4 + (caller === callee ? 26 : 7), (2 * fromY + 3 * toY) / 5 + 2];
  const hasRoom = labels.every(
    (other) => Math.abs(other[0] - x) > 4 * NODE_LETTER_WIDTH || Math.abs(other[1] - y) > NODE_LINE,
  );
  if (hasRoom) labels.push([x, y]);
  const edge = svgElement(
    'g',
    { class: `edge ${isDirect ? '' : 'indirect'}` },
    svgElement('path', {
      d: `M${points[0].join(' ')}${curves.join('')}`,
      'stroke-width': 0.8 + 3 * share.value,
      'marker-end': 'url(#tip)',
    }),
    svgElement('title', {}, percent(share.value)),
    svgElement('text', { x, y }, hasRoom ? percent(share.value) : ''),
  );
  edge.addEventListener('click', () => readSamples(caller, `arrow.${callee}`));
  return edge;
}

/** @param {CallGraph} graph */
function graphPicture({ nodes, calls }) {
  const sizes = nodes.map(nodeLines).map((lines) => ({
    width: 16 + NODE_LETTER_WIDTH * Math.max(...lines.map((line) => line.length)),
    height: 8 + NODE_LINE * lines.length,
  }));
  const indexOf = new Map(nodes.map(({ site }, index) => [site, index]));
  const { boxes, routes, width, height } = layOut(
    sizes,
    calls.map(({ caller, callee, share }) => ({
      from: indexOf.get(caller) ?? 0,
      to: indexOf.get(callee) ?? 0,
      weight: share.value,
    })),
  );
  /** @type {Point[]} */
  const labels = [];
  const tip = {
    id: 'tip',
    refX: 7,
    refY: 4,
    markerWidth: 8,
    markerHeight: 8,
    markerUnits: 'userSpaceOnUse',
    orient: 'auto',
  };
  return svgElement(
    'svg',
    { viewBox: `0 0 ${width} ${height}` },
    svgElement('marker', tip, svgElement('path', { d: 'M0 0L8 4L0 8z' })),
    ...calls.map((call, index) => graphEdge(call, routes[index], labels)),
    ...nodes.map((row, index) => graphNode(row, boxes[index])),
  );
}

/** The card that the picture scrolls in. */
class GraphWindow {
  /** @param {HTMLElement} card */
  constructor(card) {
    this.card = card;
    this.picture = /** @type {SVGSVGElement} */ (card.querySelector('svg'));
    this.width = this.picture.viewBox.baseVal.width;
    this.height = this.picture.viewBox.baseVal.height;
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

  /** @param {Camera} camera */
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

  /** @param {Element} node */
  isInSight(node) {
    const [part, card] = [node.getBoundingClientRect(), this.card.getBoundingClientRect()];
    return (
      part.left >= card.left && part.right <= card.right && part.top >= card.top && part.bottom <= card.bottom
    );
  }

  /** The chosen node if it is in sight, or else the one nearest to the middle. */
  anchor() {
    const chosen = this.card.querySelector('.node.here');
    if (chosen && this.isInSight(chosen)) return this.pointOf(chosen);
    const middle = this.pointOf(this.card);
    /** @param {{x: number, y: number}} point */
    const distance = ({ x, y }) => Math.hypot((x - middle.x) * this.width, (y - middle.y) * this.height);
    const points = [...this.card.querySelectorAll('.node')].map((node) => this.pointOf(node));
    return points.sort((a, b) => distance(a) - distance(b))[0] ?? middle;
  }

  /**
   * One node stays where it is on the screen, so that a zoom neither pans nor ends on empty paper.
   * @param {number} factor
   */
  zoom(factor) {
    const before = graphCamera?.scale ?? 1;
    const scale = Math.min(4, Math.max(this.fittingScale(), before * factor));
    const [fixed, middle] = [this.anchor(), this.pointOf(this.card)];
    this.show({
      scale,
      x: fixed.x + ((middle.x - fixed.x) * before) / scale,
      y: fixed.y + ((middle.y - fixed.y) * before) / scale,
    });
  }

  /**
   * Firefox's scrollIntoView does not serve a part of a picture.
   * @param {Element} node
   */
  reveal(node) {
    if (!this.isInSight(node)) this.show({ scale: graphCamera?.scale ?? 1, ...this.pointOf(node) });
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
  const topic = [...shown.card.querySelectorAll('.node')].map(({ id }) => id).join();
  if (graphCamera && topic === graphTopic) shown.show(graphCamera);
  else shown.reset(firstSite(count));
  graphTopic = topic;
  const choice = `${state.site} ${state.text}`;
  const wanted = graphChoice.endsWith(` ${state.text}`) ? '.node.here' : '.node.match';
  const chosen =
    graphChoice === choice
      ? null
      : (shown.card.querySelector(wanted) ?? shown.card.querySelector('.node.here'));
  graphChoice = choice;
  if (!chosen) return;
  shown.reveal(chosen);
  if (phone.matches) byId('view').scrollIntoView({ block: 'start' });
}

/**
 * @param {Count} count
 * @returns {Child[]}
 */
function graphView(count) {
  const graph = callGraphOf(count);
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
        `The ${plural(graph.nodes.length, 'site')} that tell the most. A dashed arrow passes sites left out. Drag to move.`,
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
    el('div.graph.card', { id: 'graph', tabindex: 0 }, graphPicture(graph)),
  ];
}
