// Calls and their replies, which Chromium's protocol and WebDriver BiDi number in the same way.

export class Connection {
  #waiting = new Map();
  #nextId = 1;
  #write;
  #onEvent;

  constructor(browserProcess, write, onEvent) {
    this.#write = write;
    this.#onEvent = onEvent;
    let log = '';
    browserProcess.stderr.on('data', (text) => {
      log += text;
    });
    browserProcess.on('exit', () => {
      for (const { reject } of this.#waiting.values()) reject(new Error(`The browser ended:\n${log}`));
    });
  }

  send(method, params = {}, extra = {}) {
    const id = this.#nextId++;
    this.#write(JSON.stringify({ id, method, params, ...extra }));
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  receive(text) {
    const { id, result, error, message, method, params } = JSON.parse(text);
    const call = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (!call) this.#onEvent(method, params);
    else if (error) call.reject(new Error(message ?? error.message));
    else call.resolve(result);
  }
}
