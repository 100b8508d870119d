// Lays a small graph out in layers, with its heavy arrows pointing down.

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Rectangle `x` is its middle, and `y` its top.
 * @typedef {[x: number, y: number]} Point
 * @typedef {{from: number, to: number, weight: number}} Arrow
 * @typedef {Rectangle & {layer: number, ties: {other: Peg, weight: number}[]}} Peg A box, or a bend of a long arrow.
 */

const LAYER_GAP = 38;
const PEG_GAP = 18;
const PAPER_MARGIN = 16;
const SWEEPS = 12;

/**
 * Each box goes below those that lead to it. An arrow that would close a circle has no say.
 * @param {number} boxes
 * @param {Arrow[]} arrows The heaviest first.
 */
function layersOf(boxes, arrows) {
  const below = Array.from({ length: boxes }, (_, box) => new Set([box]));
  for (const { from, to } of arrows) {
    if (below[to].has(from)) continue;
    for (const reach of below.filter((each) => each.has(from))) below[to].forEach((box) => reach.add(box));
  }
  const layers = Array(boxes).fill(0);
  for (const box of [...below.keys()].sort((a, b) => below[b].size - below[a].size)) {
    for (const other of below[box])
      if (other !== box) layers[other] = Math.max(layers[other], layers[box] + 1);
  }
  return layers;
}

/**
 * Puts a layer's pegs as near as they can be to where their ties pull them.
 * @param {Peg[]} pegs
 * @param {(other: Peg) => boolean} pulls
 */
function settle(pegs, pulls) {
  for (const peg of pegs) {
    const ties = peg.ties.filter(({ other }) => pulls(other));
    if (ties.length > 0)
      peg.x = ties.reduce((total, { other, weight }) => total + other.x * weight, 0) / weightOf(ties);
  }
  pegs.sort((a, b) => a.x - b.x);
  // Pegs that would overlap move as one run, to the mean of what each wants.
  /** @type {{pegs: Peg[], left: number, width: number}[]} */
  const runs = [];
  for (const peg of pegs) {
    let run = { pegs: [peg], left: peg.x - (peg.width + PEG_GAP) / 2, width: peg.width + PEG_GAP };
    for (let last = runs.at(-1); last && last.left + last.width > run.left; last = runs.at(-1)) {
      const both = [...last.pegs, ...run.pegs];
      const left = (last.left * last.pegs.length + (run.left - last.width) * run.pegs.length) / both.length;
      run = { pegs: both, left, width: last.width + run.width };
      runs.pop();
    }
    runs.push(run);
  }
  for (const run of runs) {
    let { left } = run;
    for (const peg of run.pegs) {
      peg.x = left + (peg.width + PEG_GAP) / 2;
      left += peg.width + PEG_GAP;
    }
  }
}

/**
 * @param {Peg[]} chain From an arrow's start to its end.
 * @returns {Point[]}
 */
function routeOf(chain) {
  const [first, last] = [chain[0], chain[chain.length - 1]];
  if (first === last) return [6, first.height - 6].map((down) => [first.x + first.width / 2, first.y + down]);
  const isDown = first.layer < last.layer;
  /** @type {(peg: Peg, other: Peg, isTop: boolean) => Point} An arrow that goes up keeps to the right. */
  const port = (peg, other, isTop) => [
    peg.x + (isDown ? Math.max(-0.3, Math.min(0.3, (other.x - peg.x) / 600)) : 0.4) * peg.width,
    peg.y + (isTop ? 0 : peg.height),
  ];
  return chain.flatMap((peg, index) => [
    ...(index > 0 ? [port(peg, chain[index - 1], isDown)] : []),
    ...(peg !== last ? [port(peg, chain[index + 1], !isDown)] : []),
  ]);
}

/**
 * @param {{width: number, height: number}[]} sizes
 * @param {Arrow[]} arrows The heaviest first.
 */
function layOut(sizes, arrows) {
  const layers = layersOf(sizes.length, arrows);
  /** @type {Peg[]} */
  const boxes = sizes.map((size, index) => ({ ...size, x: 0, y: 0, layer: layers[index], ties: [] }));
  const chains = arrows.map(({ from, to, weight }) => {
    const chain = [boxes[from]];
    const step = Math.sign(layers[to] - layers[from]);
    for (let layer = layers[from] + step; layer !== layers[to]; layer += step)
      chain.push({ x: 0, y: 0, width: 0, height: 0, layer, ties: [] });
    if (from !== to) chain.push(boxes[to]);
    chain.slice(1).forEach((peg, index) => {
      peg.ties.push({ other: chain[index], weight });
      chain[index].ties.push({ other: peg, weight });
    });
    return chain;
  });
  const pegs = [...new Set([...boxes, ...chains.flat()])];
  const rows = [...groupBy(pegs, ({ layer }) => [layer])].sort(([a], [b]) => a - b);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const [layer, row] of rows.toReversed()) settle(row, (other) => sweep > 0 && other.layer > layer);
    for (const [layer, row] of rows) settle(row, (other) => other.layer < layer);
  }

  const left = Math.min(0, ...pegs.map(({ x, width }) => x - width / 2)) - PAPER_MARGIN;
  let y = PAPER_MARGIN;
  for (const [, row] of rows) {
    const height = Math.max(...row.map((peg) => peg.height));
    for (const peg of row) Object.assign(peg, { x: peg.x - left, y, height: peg.height || height });
    y += height + LAYER_GAP;
  }
  const right = Math.max(0, ...pegs.map(({ x, width }) => x + width / 2));
  return { boxes, routes: chains.map(routeOf), width: right + 4 * PAPER_MARGIN, height: y };
}
