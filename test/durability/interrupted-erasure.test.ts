import { expect, test } from 'vitest';
import { erase } from '../../src/server/collections/erase.js';
import { ServedCollections } from '../../src/server/collections/served-collections.js';
import { seededRandom } from '../support/fixtures.js';
import { SimulatedDisk } from './simulated-disk.js';
import { contentOf, NEW_KEY, outcomeOf, recordsOf, SETTINGS, withDatabase } from './world.js';

const eraseAnn = (database) =>
  erase({ database, collections: new ServedCollections(database) }, { collection: 'ann', drop: true }, NEW_KEY);

test.each([16, 1])('an erasure that drops can be repeated after any kill, with %i in the manifest', async (most) => {
  const [disk, killed] = [new SimulatedDisk(seededRandom(most)), []];
  await withDatabase(disk, { parameters: { mostInManifest: most } }, async (database) => {
    for (const name of ['ann', 'bob']) await (await database.createCollection(name, SETTINGS)).upsert(recordsOf(0, 2));
    await new ServedCollections(database).aliases.apply([{ kind: 'create', alias: 'a', collection: 'ann' }]);
    disk.onRequest = (op) => {
      if (['sync', 'anchor-reply'].includes(op)) killed.push(disk.afterKill());
      return false;
    };
    await eraseAnn(database);
  });
  const outcomes = new Set();
  for (const later of killed) {
    outcomes.add(
      (await outcomeOf(withDatabase(later, {}, eraseAnn))).error?.message.replace(/.*wants the key.*/, 'done'),
    );
    const content = await withDatabase(later, { key: NEW_KEY }, contentOf);
    expect([content.ann, content.bob.length]).toEqual([undefined, 2]);
  }
  expect(outcomes).toEqual(new Set([undefined, 'done']));
});
