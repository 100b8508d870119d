// A real browser, used by mouse and keyboard. ENGINE chooses it.

import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { startChromium } from './chromium.mjs';
import { startFirefox } from './firefox.mjs';

const DEADLINE_MS = 60000;

export class Browser {
  /** Console errors, uncaught exceptions, dialogs and requests that left the file. */
  problems = [];
  #folder = mkdtempSync(join(tmpdir(), 'stackshot-browser-'));
  #engine;

  static async start() {
    const browser = new Browser();
    const start = { chromium: startChromium, firefox: startFirefox }[process.env.ENGINE ?? 'chromium'];
    browser.#engine = await start(browser.#folder, (problem) => browser.problems.push(problem));
    return browser;
  }

  async close() {
    this.#engine.quit().catch(() => {});
    await once(this.#engine.child, 'exit');
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 10 });
  }

  async open(path, { fragment = '', width = 1366, height = 800 } = {}) {
    await this.#engine.navigate('about:blank');
    await this.#engine.resize(width, height);
    await this.#engine.navigate(pathToFileURL(path) + fragment);
    await this.settle();
  }

  /** Opens the page that a link leads to. A click would leave its own page while we wait for that to settle. */
  async follow(selector) {
    await this.#engine.navigate(await this.evaluate((link) => document.querySelector(link).href, selector));
    await this.settle();
  }

  /** Runs a function in the page, and gives its result. */
  async evaluate(action, ...values) {
    const call = `(${action})(...${JSON.stringify(values)})`;
    const reply = await this.#engine.evaluate(`(async () => JSON.stringify({ result: await ${call} }))()`);
    return JSON.parse(reply).result;
  }

  settle() {
    return this.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done)))),
    );
  }

  async until(condition, ...values) {
    for (
      const end = Date.now() + DEADLINE_MS;
      !(await this.evaluate(condition, ...values));
      await this.settle()
    ) {
      if (Date.now() > end) throw new Error(`never true: ${condition}`);
    }
  }

  texts(selector) {
    return this.evaluate(
      (all) => [...document.querySelectorAll(all)].map((node) => node.textContent),
      selector,
    );
  }

  /** The place on screen of the first match that holds the text, once it is scrolled into view. */
  box(selector, text = '') {
    return this.evaluate(
      (all, wanted) => {
        const node = [...document.querySelectorAll(all)].find((each) => each.textContent.includes(wanted));
        if (!node) throw new Error(`no ${all} holds '${wanted}'`);
        node.scrollIntoView({ block: 'nearest', inline: 'nearest' });
        return node.getBoundingClientRect().toJSON();
      },
      selector,
      text,
    );
  }

  async drag(from, to) {
    await this.#engine.drag(from, to);
    await this.settle();
  }

  async click(selector, text) {
    const { x, y, width, height } = await this.box(selector, text);
    const middle = { x: x + width / 2, y: y + height / 2 };
    await this.drag(middle, middle);
  }

  async press(...keys) {
    for (const key of keys) {
      await this.#engine.press(key);
      await this.settle();
    }
  }

  async screenshot(path) {
    writeFileSync(path, await this.#engine.screenshot(), 'base64');
  }
}
