import { expect, onTestFinished, test } from 'vitest';
import { openStandby } from '../../src/database/open.js';
import { memoryAnchor } from '../../src/vault/anchor.js';
import { expectRefusal, KEY, openForTest, scratchDirectory } from '../support/fixtures.js';
import { exported } from '../support/modes.js';
import { answersOf, BACKGROUND, idle, recordsOf, SETTINGS } from './pair.js';

/** Two standbys that have loaded one collection. `term()` gives an anchor, and ends the one that it gave before. */
async function twoStandbys(settings) {
  const [directory, anchor] = [scratchDirectory(), memoryAnchor()];
  const first = await openForTest(directory, { anchor }, { parameters: BACKGROUND });
  await (await first.createCollection('notes', { ...SETTINGS, ...settings })).import(recordsOf(0, 120));
  await first.close();
  const standby = async () => {
    const events = [];
    const options = { key: KEY, anchor, cacheDir: scratchDirectory(), onIo: (event) => events.push(event) };
    const opened = await openStandby(directory, options, { parameters: BACKGROUND, pollMs: Number.POSITIVE_INFINITY });
    onTestFinished(() => opened.close().catch(() => undefined));
    const notes = await opened.database.collection('notes');
    await notes.count();
    events.length = 0;
    const loads = () => events.filter(({ op, file }) => op === 'create' && file.endsWith('.refinement')).length;
    return { opened, notes, events, loads };
  };
  let terms = 0;
  const term = () => {
    const own = ++terms;
    const compareAndSwap = (...values) =>
      own === terms ? anchor.compareAndSwap(...values) : Promise.reject(new Error('deposed'));
    return { read: anchor.read, compareAndSwap };
  };
  return { nodes: [await standby(), await standby()], term };
}

test.each([{}, { recordLayout: 'packed' }])('standbys take turns as the writer with no load (%j)', async (settings) => {
  const { nodes, term } = await twoStandbys(settings);
  for (let round = 0; round < 6; round++) {
    const [writer, other] = [nodes[round % 2], nodes[1 - (round % 2)]];
    await expectRefusal(writer.notes.delete(['1']), 'LOCKED', /not the writer/);
    await writer.opened.takeOver(term());
    for (let write = 0; write < 3; write++) {
      await other.opened.database.refresh();
      await writer.notes.upsert(recordsOf(10 * round + write, 3, round));
    }
    // This one is left in the log with no swap, for the next writer to find.
    const next = term();
    await expectRefusal(writer.notes.delete([String(100 + round)]), 'IO', /deposed/);
    expect(writer.opened.canWrite).toBe(false);
    await expectRefusal(other.opened.takeOver(next), 'LOCKED');
    await writer.opened.stepDown();
  }
  await nodes[0].opened.takeOver(term());
  await nodes[0].opened.database.refresh();
  await idle(nodes[0].notes);
  await nodes[1].opened.database.refresh();
  const answers = await answersOf(nodes[0].notes);
  expect(await answersOf(nodes[1].notes)).toEqual(answers);
  expect([answers.records.length, answers.records]).toEqual([114, await exported(nodes[0].notes)]);
  expect(nodes.map(({ loads }) => loads())).toEqual([0, 0]);
});

test('a takeover reads nothing that the standby has read already', async () => {
  const {
    nodes: [first, second],
    term,
  } = await twoStandbys({});
  await first.opened.takeOver(term());
  for (const id of ['1', '2', '3']) await first.notes.delete([id]);
  await first.opened.stepDown();
  await second.opened.database.refresh();
  second.events.length = 0;
  await second.opened.takeOver(term());
  expect(await second.notes.delete(['3', '4'])).toBe(1);
  expect(second.events.filter(({ op, file }) => op === 'read' && /\.(log|snapshot)$/.test(file))).toEqual([]);
});

test('stepping down ends a compaction, and the standby goes on as a replica', async () => {
  const {
    nodes: [first, second],
    term,
  } = await twoStandbys({});
  await first.opened.takeOver(term());
  const compaction = first.notes.compact().catch((error) => error.code);
  while (!(await first.notes.info()).background);
  await first.opened.stepDown();
  expect(await compaction).toBe('LOCKED');
  await second.opened.takeOver(term());
  await second.notes.delete(['1']);
  await first.opened.database.refresh();
  expect(await first.notes.count()).toBe(119);
});
