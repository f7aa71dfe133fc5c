import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { openWith } from '../../src/database/open.js';
import { fileAnchor } from '../../src/index.js';
import { expectRefusal, scratchDirectory, seededRandom } from '../support/fixtures.js';
import { batchOf, KEYS } from './killed-steps.js';
import {
  exported,
  outcomeOf,
  PACKED,
  PARAMETERS,
  plainRecords,
  SEED,
  SETTINGS,
  served,
  tally,
  WHOLE,
} from './world.js';

const KILLS = WHOLE ? 40 : 4;
const WRITER = fileURLToPath(new URL('killed-writer.js', import.meta.url));

function contentAfter(steps) {
  const records = new Map();
  for (let step = 0; step < steps; step++) {
    const batch = batchOf(step);
    for (const id of batch.delete) records.delete(id);
    for (const record of batch.upsert) records.set(record.id, record);
  }
  return plainRecords([...records.values()]);
}

async function openWithEitherKey({ directory, anchorFile, parameters }) {
  const openUnder = (number) =>
    openWith(directory, { key: KEYS[number], anchor: fileAnchor(anchorFile) }, { parameters });
  const { value, error } = await outcomeOf(openUnder(0));
  if (error && error.code !== 'WRONG_KEY') throw error;
  return value ? { database: value, keyNumber: 0 } : { database: await openUnder(1), keyNumber: 1 };
}

/** Under the second, the writer is mostly killed while a checkpoint or a compaction runs in the background. */
const VARIANTS = {
  graph: { settings: SETTINGS, parameters: PARAMETERS },
  cells: { settings: PACKED, parameters: { ...PARAMETERS, quickBytes: 0, leastLogBytes: 20_000 } },
};

async function newPlace({ settings, parameters } = VARIANTS.graph) {
  const scratch = scratchDirectory();
  const place = { directory: join(scratch, 'db'), anchorFile: join(scratch, 'anchor'), parameters };
  const { database } = await openWithEitherKey(place);
  await database.createCollection('notes', settings);
  await database.close();
  return { ...place, scratch, keyNumber: 0, firstStep: 0 };
}

/** Starts a writer, and kills it some time after its first acknowledgement. Returns how many steps were acknowledged. */
async function runAndKill(place, meanwhile) {
  const child = spawn(process.execPath, [WRITER, JSON.stringify(place)], { stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => child.kill('SIGKILL'));
  let output = '';
  child.stdout.on('data', (text) => {
    output += text;
  });
  const closed = once(child, 'close');
  await Promise.race([once(child.stdout, 'data'), closed]);
  await meanwhile();
  child.kill('SIGKILL');
  expect((await closed)[1]).toBe('SIGKILL');
  return Number(output.trim().split('\n').at(-1)) + 1;
}

/** The content is that of the acknowledged steps, or of one more. Returns where the next writer goes on. */
async function checkRecovery(place, acknowledged) {
  const { database, keyNumber } = await openWithEitherKey(place);
  try {
    const collection = await database.collection('notes');
    const records = await exported(collection);
    const steps = isDeepStrictEqual(records, contentAfter(acknowledged)) ? acknowledged : acknowledged + 1;
    expect(records).toEqual(contentAfter(steps));
    expect(await served(collection)).toEqual(records);
    await collection.verify();
    return { ...place, keyNumber, firstStep: steps };
  } finally {
    await database.close();
  }
}

test.each(Object.keys(VARIANTS))(
  'a process that is killed again and again loses no acknowledged write: %s',
  async (name) => {
    const random = seededRandom(SEED);
    let place = await newPlace(VARIANTS[name]);
    for (let kill = 0; kill < KILLS; kill++) {
      place = await checkRecovery(place, await runAndKill(place, () => sleep(random.below(500))));
    }
    expect(place.firstStep).toBeGreaterThanOrEqual(KILLS);
    tally(`Real kills: ${KILLS}, over ${place.firstStep} commits`);
  },
);

test('a second opener is LOCKED out, and a killed one leaves no lock behind', async () => {
  const place = await newPlace();
  const acknowledged = await runAndKill({ ...place, endStep: 1 }, () =>
    expectRefusal(openWithEitherKey(place), 'LOCKED'),
  );
  await checkRecovery(place, acknowledged);
});

test('the check catches a lost write', async () => {
  const place = await newPlace();
  const copy = join(place.scratch, 'copy');
  cpSync(place.directory, copy, { recursive: true });
  const acknowledged = await runAndKill(place, () => undefined);
  rmSync(place.anchorFile);
  await expect(checkRecovery({ ...place, directory: copy }, acknowledged)).rejects.toThrow(/to deeply equal/);
});
