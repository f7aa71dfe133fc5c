import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as onyx from '../../dist/index.js';
import { loadQuestions } from '../data/prepared-set.js';
import { dieWith } from '../jobs/die.js';
import { type Profile, profileOf } from '../measure/profile.js';
import { secondsFor } from '../measure/timing.js';
import { COLLECTION, directoryOf, filesUnder } from '../ours/database.js';
import { openDatabase } from '../systems/collection.js';
import type { Place } from '../systems/system.js';

export interface Recovery {
  /** From `open` to the answer of the first search. */
  loadSeconds: number;
  copySeconds: number;
  copiedBytes: number;
}

function dd(...operands: string[]): void {
  execFileSync('dd', [...operands, 'status=none']);
}

async function openAndSearch(place: Place): Promise<{ database: onyx.Database; hasLoaded: boolean }> {
  let hasLoaded = false;
  const onProgress = ({ phase }: onyx.Progress): void => {
    hasLoaded ||= phase === 'loading';
  };
  const database = await openDatabase(onyx, place, { onProgress });
  await (await database.collection(COLLECTION)).search(loadQuestions(place.set).queries[0]);
  return { database, hasLoaded };
}

/** Opens a database whose process was killed, from a cold page cache. */
export async function recover(place: Place): Promise<{ database: onyx.Database; loadSeconds: number }> {
  execFileSync('sync', ['--file-system', place.directory]);
  for (const { path } of filesUnder(directoryOf(place.directory))) dd(`if=${path}`, 'iflag=nocache', 'count=0');
  const start = performance.now();
  const { database, hasLoaded } = await openAndSearch(place);
  if (!hasLoaded) throw new Error('The database did not load its trees again, so this timed no recovery.');
  return { database, loadSeconds: (performance.now() - start) / 1000 };
}

export async function searchAndDie(place: Place): Promise<null> {
  await openAndSearch(place);
  return dieWith(null);
}

/** Times a copy of the vault and the trees by `dd` with `O_DIRECT`, and then a recovery. It dies, ready for another. */
export async function timeRecovery(place: Place): Promise<Recovery> {
  const files = filesUnder(directoryOf(place.directory)).filter(
    ({ path, bytes }) => bytes > 0 && !path.endsWith('.seal'),
  );
  const copy = join(place.directory, 'copy');
  let [copySeconds, copiedBytes] = [0, 0];
  for (const { path, bytes } of files) {
    copySeconds += await secondsFor(() => dd(`if=${path}`, `of=${copy}`, 'bs=4M', 'iflag=direct', 'oflag=direct'));
    copiedBytes += bytes;
    rmSync(copy);
  }
  const { loadSeconds } = await recover(place);
  return dieWith({ loadSeconds, copySeconds, copiedBytes });
}

/** Recovers under the profiler, and closes the database. */
export function profileRecovery(place: Place): Promise<Profile> {
  return profileOf(async () => (await openAndSearch(place)).database.close());
}
