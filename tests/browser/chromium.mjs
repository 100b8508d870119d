// Drives headless Chromium over its DevTools pipe, which needs no package and opens no port.

import { spawn } from 'node:child_process';
import { Connection } from './connection.mjs';

const KEY_CODES = {
  Backspace: 8,
  Tab: 9,
  Enter: 13,
  Escape: 27,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
};

export async function startChromium(folder, complain) {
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
    `--user-data-dir=${folder}`,
  ];
  if (process.getuid() === 0) flags.push('--no-sandbox');
  const child = spawn(process.env.CHROMIUM ?? 'chromium', flags, {
    stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
  });

  let sessionId;
  let loaded = () => {};
  const send = (method, params) => connection.send(method, params, { sessionId });
  const onEvent = (method, params) => {
    if (method === 'Page.loadEventFired') loaded();
    if (method === 'Runtime.exceptionThrown') complain(params.exceptionDetails.exception?.description);
    if (method === 'Runtime.consoleAPICalled') complain(params.args[0]?.value);
    if (method === 'Log.entryAdded' && params.entry.level === 'error') complain(params.entry.text);
    if (method === 'Network.requestWillBeSent' && !/^(file|data):/.test(params.request.url))
      complain(`request for ${params.request.url}`);
    if (method === 'Page.javascriptDialogOpening') {
      complain(`dialog: ${params.message}`);
      send('Page.handleJavaScriptDialog', { accept: false });
    }
  };
  const connection = new Connection(child, (text) => child.stdio[3].write(`${text}\0`), onEvent);
  let unread = '';
  child.stdio[4].setEncoding('utf8').on('data', (text) => {
    const messages = (unread + text).split('\0');
    unread = messages.pop();
    for (const message of messages) connection.receive(message);
  });
  const { targetId } = await send('Target.createTarget', { url: 'about:blank' });
  ({ sessionId } = await send('Target.attachToTarget', { targetId, flatten: true }));
  for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await send(`${domain}.enable`);

  return {
    child,
    quit: () => connection.send('Browser.close'),
    resize: (width, height) =>
      send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false }),
    async navigate(url) {
      const load = new Promise((resolve) => {
        loaded = resolve;
      });
      await send('Page.navigate', { url });
      await load;
    },
    async evaluate(expression) {
      const reply = await send('Runtime.evaluate', { expression, awaitPromise: true });
      if (reply.exceptionDetails) throw new Error(reply.exceptionDetails.exception.description);
      return reply.result.value;
    },
    async drag(from, to) {
      for (const [type, point] of [
        ['mousePressed', from],
        ['mouseMoved', to],
        ['mouseReleased', to],
      ]) {
        await send('Input.dispatchMouseEvent', { type, ...point, button: 'left', buttons: 1, clickCount: 1 });
      }
    },
    async press(key) {
      const text = key === 'Enter' ? '\r' : key.length === 1 ? key : undefined;
      const event = { key, windowsVirtualKeyCode: KEY_CODES[key] };
      await send('Input.dispatchKeyEvent', { type: 'keyDown', text, ...event });
      await send('Input.dispatchKeyEvent', { type: 'keyUp', ...event });
    },
    screenshot: async () => (await send('Page.captureScreenshot')).data,
  };
}
