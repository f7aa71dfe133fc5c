import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Passes, rowInPass } from '../data/passes.js';
import { Latencies } from '../measure/latencies.js';
import { frontier, RecallMeter } from '../races/frontier.js';
import { turnsLeft } from '../races/turns.js';

const dials = {
  breadths: Array.from({ length: 40 }, (_, at) => at + 1),
  depths: [1, 2],
  effortOf: (breadth: number, depth: number) => ({ breadth, depth }),
};

test.each([
  ['easier', (number: number) => (number < 256 ? 10 : 20)],
  ['harder', (number: number) => (number < 256 ? 30 : 20)],
])('finds the least breadth over all queries, though the first ones are %s', async (_, neededBy) => {
  // A depth of 1 never reaches the target.
  const meter = new RecallMeter(
    async (number, { breadth, depth }) => (depth > 1 && breadth >= neededBy(number) ? 10 : 8),
    2000,
  );
  const [choice, ...others] = await frontier(dials, meter, 0.95);
  expect(choice.effort).toEqual({ breadth: 20, depth: 2 });
  expect(choice.recall).toBeGreaterThanOrEqual(0.95);
  expect(others).toEqual([]);
});

test('gives every lane one turn a round, starts each round with another, and goes on where it stopped', () => {
  expect(turnsLeft({ a: 0, b: 0, c: 0 }, 3).join('')).toBe('abcbcacab');
  expect(turnsLeft({ a: 1, b: 2, c: 1 }, 3).join('')).toBe('cacab');
});

test('gives every id another row in each pass, with the text of that row', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'onyx-passes-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const [count, vectorsPath, path] = [250, join(directory, 'set.fbin'), join(directory, 'text.jsonl')];
  const rows = Array.from({ length: count }, (_, row) => row);
  writeFileSync(vectorsPath, Float32Array.from([0, 0, ...rows]));
  writeFileSync(path, rows.map((row) => `"row ${row}"\n`).join(''));
  const passes = new Passes(
    { name: 'set', directory, count, dimensions: 1, metric: 'l2', vectorsPath, text: { path, bytes: 0 } },
    1,
  );
  const held = [...rows];
  for (const pass of [1, 2]) {
    const batches = await Promise.all([passes.take(125), passes.take(125)]);
    for (const { id, vector, text } of batches.flat()) {
      expect([vector[0], text]).toEqual([rowInPass(count, pass, id), `row ${vector[0]}`]);
      expect(vector[0]).not.toBe(held[id]);
      held[id] = vector[0];
    }
    expect(held.toSorted((one, other) => one - other)).toEqual(rows);
  }
});

test('counts a call that fails, and goes on', async () => {
  const latencies = new Latencies();
  await latencies.time(() => Promise.reject(new Error('planted')));
  await latencies.time(() => Promise.resolve());
  expect(latencies.percentiles()).toMatchObject({ calls: 2, failures: 1 });
});
