// Drives headless Chromium over its DevTools pipe, which needs no package and opens no port.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const KEY_CODES = {
  Enter: 13,
  Escape: 27,
  Tab: 9,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
};
const DEADLINE_MS = 60000;

export class Browser {
  /** Console errors, uncaught exceptions, dialogs and requests that left the file. */
  problems = [];
  #folder = mkdtempSync(join(tmpdir(), 'stackshot-browser-'));
  #waiting = new Map();
  #nextId = 1;
  #process;
  #session;
  #loaded = () => {};

  static async start() {
    const browser = new Browser();
    await browser.#start();
    return browser;
  }

  async #start() {
    const flags = [
      '--headless',
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-sync',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-dev-shm-usage',
      '--remote-debugging-pipe',
      `--user-data-dir=${this.#folder}`,
    ];
    if (process.getuid() === 0) flags.push('--no-sandbox');
    this.#process = spawn(process.env.CHROMIUM ?? 'chromium', flags, {
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
    });
    let log = '';
    this.#process.stderr.on('data', (text) => {
      log += text;
    });
    this.#process.on('exit', () => {
      for (const { reject } of this.#waiting.values()) reject(new Error(`Chromium ended:\n${log}`));
    });
    let unread = '';
    this.#process.stdio[4].setEncoding('utf8').on('data', (text) => {
      const messages = (unread + text).split('\0');
      unread = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });
    const { targetId } = await this.send('Target.createTarget', { url: 'about:blank' });
    this.#session = (await this.send('Target.attachToTarget', { targetId, flatten: true })).sessionId;
    for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await this.send(`${domain}.enable`);
  }

  #receive({ id, result, error, method, params }) {
    const call = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (call) error ? call.reject(new Error(error.message)) : call.resolve(result);
    if (method === 'Page.loadEventFired') this.#loaded();
    if (method === 'Runtime.exceptionThrown')
      this.problems.push(params.exceptionDetails.exception?.description);
    if (method === 'Runtime.consoleAPICalled') this.problems.push(params.args[0]?.value);
    if (method === 'Log.entryAdded' && params.entry.level === 'error') this.problems.push(params.entry.text);
    if (method === 'Network.requestWillBeSent' && !/^(file|data):/.test(params.request.url)) {
      this.problems.push(`request for ${params.request.url}`);
    }
    if (method === 'Page.javascriptDialogOpening') {
      this.problems.push(`dialog: ${params.message}`);
      this.send('Page.handleJavaScriptDialog', { accept: false });
    }
  }

  send(method, params = {}) {
    const id = this.#nextId++;
    this.#process.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  async close() {
    this.#session = undefined;
    this.send('Browser.close').catch(() => {});
    await once(this.#process, 'exit');
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 10 });
  }

  async open(path, { fragment = '', width = 1366, height = 800, dark = false, scale = 1 } = {}) {
    await this.send('Emulation.setDeviceMetricsOverride', {
      width,
      height,
      deviceScaleFactor: scale,
      mobile: false,
    });
    await this.send('Emulation.setEmulatedMedia', {
      features: [{ name: 'prefers-color-scheme', value: dark ? 'dark' : 'light' }],
    });
    for (const url of ['about:blank', pathToFileURL(path) + fragment]) {
      const loaded = new Promise((resolve) => {
        this.#loaded = resolve;
      });
      await this.send('Page.navigate', { url });
      await loaded;
    }
    await this.settle();
  }

  /** Runs a function in the page, and gives its result. */
  async evaluate(action, ...values) {
    const expression = `(${action})(...${JSON.stringify(values)})`;
    const reply = await this.send('Runtime.evaluate', {
      expression,
      returnByValue: true,
      awaitPromise: true,
    });
    if (reply.exceptionDetails) throw new Error(reply.exceptionDetails.exception.description);
    return reply.result.value;
  }

  settle() {
    return this.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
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
    for (const [type, point] of [
      ['mousePressed', from],
      ['mouseMoved', to],
      ['mouseReleased', to],
    ]) {
      await this.send('Input.dispatchMouseEvent', {
        type,
        ...point,
        button: 'left',
        buttons: 1,
        clickCount: 1,
      });
    }
    await this.settle();
  }

  async click(selector, text) {
    const { x, y, width, height } = await this.box(selector, text);
    const middle = { x: x + width / 2, y: y + height / 2 };
    await this.drag(middle, middle);
  }

  async press(...keys) {
    for (const key of keys) {
      const text = key === 'Enter' ? '\r' : key.length === 1 ? key : undefined;
      const event = { key, windowsVirtualKeyCode: KEY_CODES[key] };
      await this.send('Input.dispatchKeyEvent', { type: 'keyDown', text, ...event });
      await this.send('Input.dispatchKeyEvent', { type: 'keyUp', ...event });
      await this.settle();
    }
  }

  async screenshot(path) {
    writeFileSync(path, (await this.send('Page.captureScreenshot')).data, 'base64');
  }
}
