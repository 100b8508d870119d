// Drives headless Firefox over WebDriver BiDi, on a port of the loopback interface that it picks itself.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Connection } from './connection.mjs';

/** WebDriver, section 17.4.2, "Keyboard actions". */
const KEY_CODES = {
  Backspace: '\uE003',
  Tab: '\uE004',
  Enter: '\uE006',
  Escape: '\uE00C',
  ArrowLeft: '\uE012',
  ArrowUp: '\uE013',
  ArrowRight: '\uE014',
  ArrowDown: '\uE015',
};

const PREFERENCES = { 'network.dns.disabled': true, 'fission.autostart': false, 'dom.ipc.processCount': 1 };

function addressOf(child) {
  return new Promise((resolve, reject) => {
    let log = '';
    child.stderr.on('data', (text) => {
      const address = (log += text).match(/BiDi listening on (ws:\S+)\n/)?.[1];
      if (address) resolve(address);
    });
    child.on('exit', () => reject(new Error(`Firefox ended:\n${log}`)));
  });
}

export async function startFirefox(folder, complain) {
  const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});\n`);
  writeFileSync(join(folder, 'user.js'), lines.join(''));
  const child = spawn(
    process.env.FIREFOX ?? 'firefox-esr',
    ['--headless', '--no-remote', '--profile', folder, '--remote-debugging-port=0'],
    { stdio: ['ignore', 'ignore', 'pipe'], env: { ...process.env, HOME: folder } },
  );
  process.on('exit', () => child.kill());
  const WebSocket = createRequire(import.meta.url)('ws');
  const socket = new WebSocket(`${await addressOf(child)}/session`);
  await once(socket, 'open');

  const onEvent = (method, params) => {
    if (method === 'log.entryAdded') complain(params.text);
    if (method === 'browsingContext.userPromptOpened') complain(`dialog: ${params.message}`);
    if (method === 'network.beforeRequestSent' && !/^(file|data):/.test(params.request.url))
      complain(`request for ${params.request.url}`);
  };
  const connection = new Connection(child, (text) => socket.send(text), onEvent);
  socket.on('message', (text) => connection.receive(text));
  await connection.send('session.new', { capabilities: {} });
  const { context } = await connection.send('browsingContext.create', { type: 'tab' });
  const events = ['log.entryAdded', 'browsingContext.userPromptOpened', 'network.beforeRequestSent'];
  await connection.send('session.subscribe', { events, contexts: [context] });
  const send = (method, params) => connection.send(method, { context, ...params });
  const act = (type, actions) => send('input.performActions', { actions: [{ type, id: type, actions }] });
  const moveTo = ({ x, y }) => ({ type: 'pointerMove', x: Math.round(x), y: Math.round(y) });

  return {
    child,
    quit: () => connection.send('browser.close'),
    resize: (width, height) => send('browsingContext.setViewport', { viewport: { width, height } }),
    navigate: (url) => send('browsingContext.navigate', { url, wait: 'complete' }),
    async evaluate(expression) {
      const target = { context };
      const reply = await connection.send('script.evaluate', { expression, target, awaitPromise: true });
      if (reply.exceptionDetails) throw new Error(reply.exceptionDetails.text);
      return reply.result.value;
    },
    drag: (from, to) =>
      act('pointer', [
        moveTo(from),
        { type: 'pointerDown', button: 0 },
        moveTo(to),
        { type: 'pointerUp', button: 0 },
      ]),
    press: (key) =>
      act(
        'key',
        ['keyDown', 'keyUp'].map((type) => ({ type, value: KEY_CODES[key] ?? key })),
      ),
    screenshot: async () => (await send('browsingContext.captureScreenshot')).data,
  };
}
