import { basename } from 'node:path';
import { describe, expect, test } from 'vitest';
import { KEY } from '../support/fixtures.js';
import { decryptFile, entriesOfSheet, readManifest, readSheet } from '../vault/format-reader.js';
import { contentOf, furnishedDisk, HOME, imageOf, NEW_KEY, openOn, served } from './world.js';

const VICTIM = {
  id: 'victim-id',
  vector: [1234.5, -777.25, 31.125, 9e6],
  text: 'victim-text',
  metadata: { group: 1, note: 'victim-note' },
};
const TRACES = [Buffer.from('victim-'), Buffer.from(Float32Array.from(VICTIM.vector).buffer)];

/** Stores and deletes the victim, then runs `erase`. Returns every version of every file that the host saw. */
async function history(erase, parameters = {}) {
  const disk = await furnishedDisk(undefined, { bystander: 8 });
  const seen = new Map();
  const look = () => {
    for (const [path, bytes] of imageOf(disk)) {
      if (!/traversal|refinement|record/.test(path)) seen.set(bytes.toString('latin1'), [basename(path), bytes]);
    }
  };
  disk.onRequest = (op) => void (op === 'sync' && look());
  const database = await openOn(disk, { parameters });
  for (const name of ['small', 'graph']) {
    const collection = await database.collection(name);
    await collection.import([VICTIM]);
    await collection.upsert([{ ...VICTIM, text: 'victim-again' }]);
    await collection.delete([VICTIM.id]);
  }
  const before = await contentOf(database);
  look();
  const earlier = { files: [...seen.values()], paths: disk.files(HOME) };
  await erase(database);
  const kept = Object.entries(before).filter(([name]) => !erase.drops?.includes(name));
  expect(await contentOf(database, served)).toEqual(Object.fromEntries(kept));
  await database.close();
  look();
  return { earlier, all: [...seen.values()], paths: disk.files(HOME) };
}

/** Every manifest that a master key opens, each with the entries of all the sheets that it ever listed. */
function manifestsUnder(key, files) {
  const manifests = files.flatMap(([, bytes]) => readManifest(bytes, key) ?? []);
  return manifests.map((manifest) => {
    const plains = (manifest.sheets ?? []).flatMap((sheet) =>
      files.flatMap(([name, bytes]) =>
        name.startsWith(sheet.token) ? (readSheet(manifest, sheet, name, bytes, key) ?? []) : [],
      ),
    );
    const listed = plains.flatMap(entriesOfSheet).filter(({ dropped }) => !dropped);
    return { ...manifest, collections: [...manifest.collections, ...listed] };
  });
}

/** What a master key opens among `files`, with the help of every manifest that it opens among `all`. */
function openedWith(key, files, all) {
  const manifests = manifestsUnder(key, all);
  return files.flatMap(([name, bytes]) => {
    const own = readManifest(bytes, key);
    return own ? [Buffer.from(JSON.stringify(own))] : manifests.flatMap((each) => decryptFile(each, name, bytes));
  });
}

const holdsVictim = (plain) => TRACES.some((trace) => plain.includes(trace));
const collectionKeys = (key, files) =>
  manifestsUnder(key, files).flatMap(({ collections }) => collections.map((entry) => entry.key));

test('after a delete and rotateKey, the new key opens nothing older, and nothing that holds the record', async () => {
  const { earlier, all, paths } = await history((database) => database.rotateKey(NEW_KEY));
  expect(openedWith(KEY, earlier.files, all).some(holdsVictim)).toBe(true);
  expect(openedWith(NEW_KEY, earlier.files, all)).toEqual([]);

  const opened = openedWith(NEW_KEY, all, all);
  expect(opened.some((plain) => plain.includes('text 5.0'))).toBe(true);
  expect(opened.some(holdsVictim)).toBe(false);
  expect(all.some(([, bytes]) => holdsVictim(bytes))).toBe(false);

  // The keys of the trees are in the seal, and the seal is under the collection's key.
  const oldKeys = collectionKeys(KEY, all);
  expect(collectionKeys(NEW_KEY, all).filter((key) => oldKeys.includes(key))).toEqual([]);
  expect(paths.filter((path) => earlier.paths.includes(path) && !/lock|manifest/.test(path))).toEqual([]);
});

test('the check catches a compaction that is passed off as erasure', async () => {
  const { all } = await history((database) => contentOf(database, (collection) => collection.compact()));
  const lastManifest = all.findLast(([name]) => name === 'manifest-b');
  const { collections } = readManifest(lastManifest[1], KEY);
  const current = all.filter(([name]) => collections.some(({ snapshots }) => snapshots[0].file === name));
  expect(openedWith(KEY, current, all).some(holdsVictim)).toBe(false);
  expect(openedWith(KEY, all, all).some(holdsVictim)).toBe(true);
});

describe.each([
  ['in the manifest', {}],
  ['in sheets', { mostInManifest: 0 }],
])('with the roster %s', (_, parameters) => {
  const erasing = (erase, drops) => history(Object.assign(erase, { drops }), parameters);

  function expectErased({ earlier, all, paths }) {
    const opened = openedWith(NEW_KEY, all, all);
    expect(opened.some((plain) => plain.includes('text 5.0'))).toBe(true);
    expect(opened.some(holdsVictim)).toBe(false);
    expect(openedWith(KEY, all, all).some(holdsVictim)).toBe(true);
    // Only the bystander keeps its files and its key, and no other old key is there under another name.
    expect(paths.filter((path) => earlier.paths.includes(path) && /snapshot|log$/.test(path))).toHaveLength(2);
    const known = JSON.stringify(manifestsUnder(NEW_KEY, all));
    expect(new Set(collectionKeys(KEY, earlier.files).filter((key) => known.includes(key))).size).toBe(1);
  }

  test('rewriting the collections concerned erases, and leaves the others as they are', async () => {
    expectErased(await erasing((database) => database.rotateKey(NEW_KEY, { rewrite: ['small', 'graph'] })));
  });

  test('so does a compaction or a drop, and then a rotation that rewrites nothing', async () => {
    const erase = async (database) => {
      await (await database.collection('graph')).compact();
      await database.dropCollection('small');
      await database.rotateKey(NEW_KEY, { rewrite: false });
    };
    expectErased(await erasing(erase, ['small']));
  });

  test('the check catches a rotation that leaves out a collection', async () => {
    const { all } = await erasing((database) => database.rotateKey(NEW_KEY, { rewrite: ['small'] }));
    expect(openedWith(NEW_KEY, all, all).some(holdsVictim)).toBe(true);
  });
});
