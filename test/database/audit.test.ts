import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { mostLuckyGuesses, unevenness } from '../../src/database/audit/statistics.js';
import * as leaks from '../leakage/leaks.js';
import { expectRefusal, openForTest, randomVector, scratchDirectory, seededRandom } from '../support/fixtures.js';

afterEach(() => vi.restoreAllMocks());

async function collectionOf(count: number) {
  const directory = scratchDirectory();
  const events = [];
  const random = seededRandom(1);
  const database = await openForTest(directory, { onIo: (event) => events.push(event) }, { random });
  const notes = await database.createCollection('notes', { dimensions: 8, maxRecordBytes: 64 });
  await notes.upsert(Array.from({ length: count }, (_, id) => ({ id, vector: randomVector(random, 8) })));
  events.length = 0;
  return { directory, events, notes };
}

const failedChecks = ({ checks }) => checks.filter(({ passed }) => !passed).map(({ name }) => name);

test('an audit passes, fools its observer, changes nothing and leaves nothing', async () => {
  const { directory, events, notes } = await collectionOf(200);
  const scratch = join(directory, 'cache', 'audit');
  mkdirSync(join(scratch, 'cache'), { recursive: true });
  writeFileSync(join(scratch, 'manifest'), 'left by an audit that was killed');
  const result = await notes.audit();
  expect(result).toMatchObject({ passed: true, vectors: 1024, searches: 256, observer: { chance: 1 / 8 } });
  expect(result.observer.plain).toBeGreaterThan(0.95);
  expect(result.observer.onyx).toBeLessThan(0.3);
  expect(JSON.parse(JSON.stringify(result))).toEqual(result);
  const distinct = ({ offsets }) => new Set(offsets.map(String)).size;
  const repeated = result.traces.filter(({ workload }) => workload === 'repeated');
  expect(repeated.map((trace) => [trace.store, distinct(trace)])).toEqual([
    ['plain', 1],
    ['onyx', 48],
  ]);
  expect(events.filter(({ op, file }) => op === 'write' && !file.startsWith(scratch))).toEqual([]);
  expect(readdirSync(join(directory, 'cache'))).toEqual(['lock']);
});

test('it fails trees that do not remap, even with no records to sample', async () => {
  const { notes } = await collectionOf(0);
  leaks.noRemapping();
  const result = await notes.audit();
  expect(result.passed).toBe(false);
  expect(failedChecks(result)).toEqual(['uniform', 'unlinked', 'observer']);
  expect(result.observer.onyx).toBeGreaterThan(0.95);
});

test('it fails a search that stops early, over trees that misuse their dummies', async () => {
  const { notes } = await collectionOf(3);
  leaks.stoppingEarly();
  leaks.reusingDummies();
  leaks.countingNoReads();
  leaks.noRemapping();
  expect(failedChecks(await notes.audit())).toEqual(expect.arrayContaining(['counts', 'slots', 'buckets']));
});

test('an audit that is stopped leaves nothing, and wrong options are refused', async () => {
  const { directory, notes } = await collectionOf(3);
  const controller = new AbortController();
  const onProgress = ({ phase }) => phase === 'training' && controller.abort(new Error('stopped'));
  await expect(notes.audit({ onProgress, signal: controller.signal })).rejects.toThrow('stopped');
  expect(readdirSync(join(directory, 'cache'))).toEqual(['lock']);
  await expectRefusal(notes.audit({ queries: 3 }), 'INVALID_ARGUMENT', /queries/);
  await expectRefusal(notes.audit({ signal: 1 }), 'INVALID_ARGUMENT', /AbortSignal/);
});

test('the limits are where the false alarm rate puts them', () => {
  // For 30 fair coins, P[30 heads] is 9.3e-10 and P[29 or more] is 2.9e-8.
  expect(mostLuckyGuesses(30, 0.5)).toBe(29);
  const random = seededRandom(2);
  const draws = (bound) => Array.from({ length: 500 }, () => random.below(bound));
  for (let run = 0; run < 1000; run++) expect(unevenness(draws(64), 64)).toBeLessThan(1);
  expect(unevenness(draws(52), 64)).toBeGreaterThan(1);
});
