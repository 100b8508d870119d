// Zoom and search in the stand-alone flame graph. Places and widths are percentages.
'use strict';

const boxes = [...document.querySelectorAll('#frames > svg')].map((node) => {
  /** @param {string} name */
  const number = (name) => parseFloat(node.getAttribute(name) ?? '');
  return {
    node,
    start: number('x'),
    width: number('width'),
    y: number('y'),
    label: node.querySelector('text')?.textContent ?? '',
  };
});

const LETTER_WIDTH = 6.8;

/** Cuts each label to its box, with a mark. */
function fitLabels() {
  for (const { node, label } of boxes) {
    const letters =
      Math.floor((parseFloat(node.getAttribute('width') ?? '') * innerWidth) / 102 / LETTER_WIDTH) - 1;
    const text = /** @type {Element} */ (node.querySelector('text'));
    text.textContent = label.length <= letters ? label : letters < 3 ? '' : `${label.slice(0, letters - 1)}…`;
  }
}

/**
 * @param {number} start
 * @param {number} width
 */
function zoomTo(start, width) {
  for (const box of boxes) {
    const left = Math.max(box.start, start);
    const right = Math.min(box.start + box.width, start + width);
    box.node.setAttribute('display', right - left > 0.001 ? 'inline' : 'none');
    box.node.setAttribute('x', `${(100 * (left - start)) / width}%`);
    box.node.setAttribute('width', `${(100 * Math.max(0, right - left)) / width}%`);
  }
  fitLabels();
}

/**
 * Marks the boxes that hold the text, and gives the width that they cover.
 * @param {string} text
 */
function markMatches(text) {
  let covered = 0;
  let coveredTo = 0;
  for (const box of boxes) {
    const matches = text !== '' && box.label.toLowerCase().includes(text.toLowerCase());
    box.node.classList.toggle('match', matches);
    // Boxes come before their children, which must not count again.
    if (!matches || box.start + box.width / 2 < coveredTo) continue;
    covered += box.width;
    coveredTo = box.start + box.width;
  }
  return covered;
}

for (const box of boxes) {
  box.node.addEventListener('click', () => (box.y === 0 ? zoomTo(0, 100) : zoomTo(box.start, box.width)));
}
const searchLink = /** @type {Element} */ (document.querySelector('#search'));
searchLink.addEventListener('click', () => {
  const text = prompt('Mark the sites that hold:') ?? '';
  const covered = markMatches(text);
  searchLink.textContent = text ? `${text}: ${covered.toFixed(1)}% of the graph` : 'Search';
});
document.documentElement.setAttribute('width', '100%');
fitLabels();
addEventListener('resize', fitLabels);
