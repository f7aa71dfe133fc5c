// The committed vaults of format 2, by docs/format.md alone. No code of Onyx runs here.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CellsModel } from './format/cells.js';
import { sha256 } from './format/ciphers.js';
import { linesOfSheets, newestManifest } from './format/roster.js';
import { bucketObjects, expectedIn, FIXTURE_KEY, fixture, inOrder } from './format-2-fixture.js';
import { filesInBucket, readVault } from './format-reader.js';

const filesIn = (vault) => (name) => readFileSync(fixture(`${vault}/${name}`));
const vaults = {
  directory: readVault(filesIn('directory'), FIXTURE_KEY),
  backup: readVault(filesIn('backup'), FIXTURE_KEY),
  bucket: readVault(filesInBucket(bucketObjects()), FIXTURE_KEY),
};
const manifest = newestManifest(filesIn('directory'), FIXTURE_KEY);
const named = (wanted) => vaults.directory.find(({ name }) => name === wanted);
const withCells = vaults.directory.filter(({ entry }) => entry.description.index?.groups);

test.each(Object.keys(vaults))('the reader recovers every record and setting of the %s', (vault) => {
  const expected = expectedIn(vault);
  expect(vaults[vault].map(({ name }) => name).sort()).toEqual(expected.map(({ name }) => name));
  for (const { name, settings, nextId, records } of expected) {
    const read = vaults[vault].find((collection) => collection.name === name);
    expect(read, name).toMatchObject({ settings, nextId });
    expect(inOrder(read.records), name).toStrictEqual(records);
  }
});

test('the anchor names the last commit of the manifest and of every log', () => {
  const lines = readFileSync(fixture('directory.anchor'), 'utf8').trimEnd().split('\n');
  const values = Object.assign({}, ...lines.map((line) => JSON.parse(line)));
  const commitOf = (name) => {
    const value = Buffer.from(values[`${manifest.databaseId}/${name}`], 'hex');
    return { commit: Number(value.readBigUInt64LE()), hash: value.toString('hex', 8, 40) };
  };
  const hash = sha256(filesIn('directory')('manifest-a').subarray(0, 80)).toString('hex');
  expect(commitOf('manifest')).toEqual({ commit: manifest.commit, hash });
  for (const { entry, head } of vaults.directory) expect(head).toMatchObject(commitOf(entry.id));
});

test.each(withCells)('the hints of "$name" are what the page says, after the lessons of its log', (collection) => {
  const model = new CellsModel(collection);
  const cosines = [];
  for (const entry of collection.live) {
    const [{ factor, term, cosine, length }, hint] = [model.hintOf(entry), entry.column('hint')];
    expect(hint.readFloatLE(4)).toBeCloseTo(term, 3);
    // A record that is its cell's centre has a residual of rounding errors alone.
    if (length < 1e-3) continue;
    expect(hint.readFloatLE(0) / factor).toBeCloseTo(1, 2);
    cosines.push(cosine);
  }
  expect(cosines.reduce((sum, cosine) => sum + cosine, 0) / cosines.length).toBeGreaterThan(0.8);
});

describe('the vaults have what their README says', () => {
  const distinct = (values) => [...new Set(values)].sort();

  test('every kind of collection', () => {
    const indexed = vaults.directory.filter(({ entry }) => entry.description.index);
    const kinds = (name) => distinct(indexed.map(({ settings }) => `${settings.index} ${settings[name]}`));
    expect([kinds('vectorType').length, kinds('recordLayout').length]).toEqual([6, 4]);
    expect(distinct(withCells.map(({ settings }) => settings.metric))).toEqual(['cosine', 'dot', 'l2']);
    expect(named('small/packed é').entry.description.index).toBe(null);
    expect(named('cells float32 padded').entry.snapshots[0].bytes).toBeGreaterThan(262_144);
    expect(named('cells float32 padded').entry.description).toHaveProperty('plannedFieldBytes');
    expect(named('cells int8 packed').entry).toHaveProperty('hashKey');
  });

  test('tails and new cells, in snapshots and in logs', () => {
    for (const { commits, tails, entry, head } of ['cells float16 packed', 'graph float16 packed'].map(named)) {
      const logged = commits.flatMap(({ rows }) => rows.filter(({ array }) => array === 0).map(({ block }) => block));
      expect(distinct([...tails.keys()].map((slot) => logged.includes(slot)))).toEqual([false, true]);
      expect(head.bytes).toBeGreaterThan(entry.logs[0].head.bytes);
    }
    const lessons = withCells.flatMap(({ inserts }) => inserts.map(({ column }) => column('lesson')[0] % 8));
    expect(distinct(lessons)).toEqual(expect.arrayContaining([1, 2, 3, 4]));
    const { inserts, entry } = named('graph int8 padded');
    expect(inserts.some(({ column }) => column('hint').readUInt16LE() > entry.description.index.cells)).toBe(true);
  });

  test('checkpoints, sheets, and a log that goes on from format 1', () => {
    expect(named('after a checkpoint').entry.continues.start.frames).toBeGreaterThan(0);
    const { id } = named('during a checkpoint').entry;
    expect(readdirSync(fixture('directory')).filter((name) => name.startsWith(id))).toHaveLength(4);
    const lines = linesOfSheets(manifest, filesIn('directory'), FIXTURE_KEY);
    expect([lines.some(({ like }) => like), lines.some(({ dropped }) => dropped)]).toEqual([true, true]);
    expect(Math.min(manifest.sheets.length - 1, manifest.dropped.length, manifest.collections.length)).toBeGreaterThan(
      0,
    );
    expect(distinct(named('graph').commits.map(({ note }) => note.length))).toEqual([0, 40]);
  });

  test('a backup with frames that do not count, and every kind of object that a reader meets', () => {
    const isLonger = ({ entry, head }) => filesIn('backup')(entry.logs[0].file).length > head.bytes;
    expect(vaults.backup.some(isLonger)).toBe(true);
    const names = [...bucketObjects().keys()].join('\n');
    for (const pattern of [/\.log\/000000002-/, /-from-/, /^replaced\//m, /\.roster$/m]) expect(names).toMatch(pattern);
  });
});
