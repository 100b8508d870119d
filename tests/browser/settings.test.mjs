// The page against the terminal, under random settings.

import assert from 'node:assert/strict';
import { assertCountsAs, assertPanelAs, assertShowsAs } from './compare.mjs';
import { randomFrom, recordingsOfEachKind } from './kinds.mjs';
import { exported } from './recordings.mjs';
import { browser, scenario } from './support.mjs';

const SETTINGS_OF_EACH_KIND = 60;

function randomSetting(below, searches, hasRanks) {
  const oneOf = (items) => items[below(items.length)];
  const from = below(1200) / 100;
  const choices = [
    [2, { from: `${from}`, to: `${(from + 0.5 + below(900) / 100).toFixed(2)}` }],
    [5, { thread: oneOf(['app', 'worker', '101']) }],
    [3, hasRanks ? { rank: `${below(4)}` } : {}],
    [6, { state: oneOf(['running', 'blocked']) }],
    [8, { [oneOf(['idle', 'thread-time'])]: '1' }],
    [3, { text: oneOf(searches) }],
    [4, { by: oneOf(['function', 'module', 'thread']) }],
  ];
  return Object.assign({}, ...choices.flatMap(([odds, choice]) => (below(odds) === 0 ? [choice] : [])));
}

function optionsFor(setting) {
  return Object.entries(setting).flatMap(([name, value]) =>
    ['idle', 'thread-time'].includes(name) ? [`--${name}`] : [`--${name === 'text' ? 'focus' : name}`, value],
  );
}

await scenario('300 random settings give the rows, shares, callers and source of the terminal', async () => {
  const below = randomFrom(Number(process.env.SEED ?? 1));
  const compared = { rows: 0, panels: 0 };
  for (const [kind, { path, searches }] of recordingsOfEachKind(below).entries()) {
    await browser.open(exported(path, 'kind.html', '--top', '1000'));
    for (let round = 0; round < SETTINGS_OF_EACH_KIND; round++) {
      const setting = randomSetting(below, searches, kind === 2);
      const options = optionsFor(setting);
      const show = (more) =>
        browser.evaluate((chosen) => ((state = { ...EMPTY_STATE, ...chosen }), render()), {
          ...setting,
          ...more,
        });
      await show({});
      if (setting.by) {
        await assertCountsAs(path, ...options);
        continue;
      }
      compared.rows += await assertShowsAs(path, ...options);
      const lines = await browser.evaluate(() =>
        [currentCount(), currentCount().waiting]
          .flatMap((tally) => tally.ranking('site'))
          .flatMap(({ site }) => (data.sites[site].mine ? [[site, data.sites[site].place]] : [])),
      );
      if (lines.length === 0) continue;
      const [site, place] = lines[below(lines.length)];
      await show({ site: String(site) });
      await assertPanelAs(path, place, ...options);
      compared.panels++;
    }
  }
  assert.ok(compared.rows > 1000 && compared.panels > 120, JSON.stringify(compared));
});
