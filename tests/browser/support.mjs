// What the browser tests share.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Browser } from './browser.mjs';
import { exported, solver } from './recordings.mjs';

export const VIEWS = ['Ranking', 'Flame graph', 'Call graph', 'Timeline'];
export const browser = await Browser.start();
export const recording = solver();
export const page = exported(recording, 'solver.html');

/** Fails on any error in the console too. */
export async function scenario(name, steps) {
  if (!new RegExp(process.env.ONLY ?? '').test(name)) return;
  await test(name, async () => {
    browser.problems = [];
    await steps();
    assert.deepEqual(browser.problems, []);
  });
}

export const text = async (selector) => (await browser.texts(selector)).join('|');
export const fragment = () => browser.evaluate(() => location.hash);
export const valueOf = (id) => browser.evaluate((field) => document.getElementById(field).value, id);
export const focused = () =>
  browser.evaluate(() => document.activeElement.id || document.activeElement.textContent);

/** Whether a reader sees the middle of the first match, without scrolling. */
export function isInSight(selector) {
  return browser.evaluate((wanted) => {
    const node = document.querySelector(wanted);
    const { x, y, width, height } = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  }, selector);
}

export async function select(menu, typed) {
  await browser.evaluate((id) => document.getElementById(id).focus(), menu);
  await browser.press(...typed, 'Escape');
}

export async function showAllRows() {
  while ((await browser.texts('#view .more')).length > 0) await browser.click('#view .more');
}

export async function goBack() {
  const before = await fragment();
  await browser.evaluate(() => history.back());
  await browser.until((left) => location.hash !== left, before);
  await browser.settle();
}
