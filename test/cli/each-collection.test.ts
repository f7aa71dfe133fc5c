import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { open } from '../../src/index.js';
import { workspace } from './workspace.js';

test('commands on every collection print them by name, but do not show the host that order', async () => {
  const { path, json } = workspace();
  const database = await open(path('data'), { key: readFileSync(path('onyx.key')) });
  const names = [...'abcdefghijkl'];
  const idsByName = new Set<string>();
  for (const name of names) {
    await database.createCollection(name, { dimensions: 1, maxRecordBytes: 16 });
    for (const file of readdirSync(path('data'))) if (file.endsWith('.log')) idsByName.add(file.slice(0, 16));
  }
  await database.close();
  for (const command of ['verify', 'info', 'collections', 'compact']) {
    const lines = json(`${command} data --anchor-file ${command}.anchor`);
    expect(lines.map((line) => line.collection ?? line.name)).toEqual(names);
    // A new anchor hears of each collection when its log is first opened.
    const anchor = readFileSync(path(`${command}.anchor`), 'utf8');
    const places = [...idsByName].map((id) => anchor.indexOf(id));
    expect(Math.min(...places)).toBeGreaterThan(0);
    expect(places, command).not.toEqual(places.toSorted((left, right) => left - right));
  }
});
