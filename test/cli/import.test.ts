import { existsSync, readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { fbin, jsonLines, notes, seededVectors, workspace } from './workspace.js';

test('import says what it understood, and sizes records coarsely from the file', () => {
  const { ok, json, write } = workspace();
  write('notes.jsonl', jsonLines([...notes, { id: 'long', vector: [0, 0, 1], text: 'x'.repeat(300) }]));
  const { stdout, stderr } = ok('import data notes notes.jsonl --metric l2 --filter-field user:keyword');
  expect(stderr).toMatch(/3 dimensions.*ids from "id".*maxRecordBytes is 512.*public.*4 records: metric l2/s);
  expect(stdout).toMatch(/^Imported 4 records/);
  const settings = { metric: 'l2', maxRecordBytes: 512, filterFields: { user: 'keyword' } };
  expect(json('info data notes')).toMatchObject([{ count: 4, settings }]);
});

test('bare vectors get records of 32 bytes, and are numbered across files and imports', () => {
  const { ok, json, write } = workspace();
  write('rows.fbin', fbin(seededVectors(5, 4)));
  expect(ok('import data rows rows.fbin rows.fbin').stderr).toMatch(/maxRecordBytes is 32/);
  expect(json('import data rows rows.fbin')).toMatchObject([{ imported: 5 }]);
  const ids = json('export data rows').map(({ id }) => Number(id));
  expect(ids.sort((left, right) => left - right)).toEqual([...Array(15).keys()]);
});

test('a gzipped pipe takes the default record size', () => {
  const { ok, json } = workspace();
  ok('import data notes -', { input: gzipSync(jsonLines(notes)) });
  expect(json('info data notes')).toMatchObject([{ count: 3, settings: { maxRecordBytes: 4096 } }]);
});

test('a first import that can be refused beforehand creates nothing at all', () => {
  const { fails, write, path } = workspace();
  write('notes.jsonl', jsonLines(notes));
  write('nan.fbin', fbin([...seededVectors(4, 2), [1, Number.NaN]]));
  fails(1, /missing\.jsonl/, 'import data notes missing.jsonl');
  fails(1, /nan\.fbin/, 'import data notes nan.fbin');
  fails(1, /TOO_LARGE/, 'import data notes notes.jsonl --max-record-bytes 16');
  fails(1, /FULL/, 'import data notes notes.jsonl --capacity 2');
  fails(1, /memory/, 'import data notes notes.jsonl --memory 1kB --capacity 1M');
  expect(existsSync(path('data'))).toBe(false);
});

test('an import that fails midway leaves no new collection, and an old one as it was', async () => {
  const { fails, storeNotes, json } = workspace();
  await storeNotes();
  const input = `${jsonLines(seededVectors(3000, 3).map((vector) => ({ vector })))}{"vector": [1, 2]}\n`;
  fails(1, /line 3,?001/, 'import data fresh', { input });
  fails(1, /line 3,?001/, 'import data notes', { input });
  expect(json('info data')).toMatchObject([{ name: 'notes', count: 3 }]);
});

test('an import changes no setting of a collection that exists', async () => {
  const { ok, fails, storeNotes, write } = workspace();
  await storeNotes();
  ok('import data notes notes.jsonl --metric cosine --filter-field user:keyword');
  write('wide.fbin', fbin(seededVectors(2, 5)));
  fails(1, /5 dimensions, but "notes" has 3/, 'import data notes wide.fbin');
  fails(1, /metric cosine/, 'import data notes notes.jsonl --metric dot');
  fails(1, /--filter-field.*onyx configure/, 'import data notes notes.jsonl --filter-field age:number');
});

test('an export imports again to the same records, and never replaces the key', async () => {
  const { ok, fails, storeNotes, json } = workspace();
  await storeNotes();
  ok('export data notes out.parquet');
  ok('import data copy out.parquet');
  const sorted = (name) => json(`export data ${name}`).sort((left, right) => left.id.localeCompare(right.id));
  expect(sorted('copy')).toEqual(sorted('notes'));
  fails(2, /is the key/, 'export data notes onyx.key --format jsonl');
});

test('an export takes a filter, and counts by it where the format begins with the count', async () => {
  const { ok, storeNotes, json, path } = workspace();
  await storeNotes();
  const ids = json('export data notes --filter {"user":"ann"}').map(({ id }) => id);
  expect(ids.sort()).toEqual(['a', 'c']);
  ok('export data notes bob.fbin.gz --filter {"user":"bob"}');
  expect(gunzipSync(readFileSync(path('bob.fbin.gz')))).toEqual(fbin([notes[1].vector]));
});

test('what a late row changes, and cells that an export guards, are told', () => {
  const { ok, write } = workspace();
  const rows = Array.from({ length: 1100 }, (_, row) => `${row - 1};[1];1.200;${row < 1099 ? 5 : 'inf'}\n`);
  write('rows.csv', `id;vector;price;score\n${rows.join('')}`);
  expect(ok('import data rows rows.csv --column-type price:decimal-comma').stderr).toMatch(/"score" has .* "inf"/);
  const { stdout, stderr } = ok('export data rows --format csv --filter {"$id":"-1"}');
  expect(stdout).toContain(`"'-1","[1]",,"{""price"":1200,""score"":5}"`);
  expect(stderr).toContain('1 cell began like a formula');
});

test('the keys of a metadata column are named, and only a filter field that is not among them draws a warning', () => {
  const { ok, write } = workspace();
  write('notes.jsonl', jsonLines(notes));
  const { stderr } = ok('import data notes notes.jsonl --filter-field user:keyword --filter-field usr:keyword');
  expect(stderr).toContain('metadata from user.');
  expect(stderr.match(/filter field "\w+"/g)).toEqual(['filter field "usr"']);
});
