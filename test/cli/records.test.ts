import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fbin, main, notes, seededVectors, workspace } from './workspace.js';

const idsOf = (hits) => hits.map(({ id }) => id);

test('search prints a table for people and an array a query for programs', async () => {
  const { ok, json, storeNotes, write } = workspace();
  await storeNotes();
  expect(ok('search data notes --vector [1,0,0] -k 2').stdout.split('\n')).toEqual([
    'id  distance  text    metadata',
    'a     0.0000  first   {"user":"ann"}',
    'b     0.0061  second  {"user":"bob"}',
    '',
  ]);
  write('queries.fbin', fbin([notes[2].vector, notes[1].vector]));
  const answers = json('search data notes --queries queries.fbin -k 1 --with-vector');
  expect(answers).toMatchObject([[notes[2]], [notes[1]]]);
});

test('--like leaves the record itself out, and takes a filter', async () => {
  const { fails, json, storeNotes } = workspace();
  await storeNotes();
  expect(json('search data notes --like a').map(idsOf)).toEqual([['b', 'c']]);
  expect(json('search data notes --like a --filter {"user":"ann"}').map(idsOf)).toEqual([['c']]);
  expect(fails(1, /no record with the id "z"/, 'search data notes --like z').stdout).toBe('');
});

test('--truth counts the true neighbours that were found', () => {
  const { ok, fails, write } = workspace();
  write('line.fbin', fbin([[0], [1], [2], [3]]));
  write('queries.fbin', fbin([[0], [3]]));
  // The second query's truth is half wrong on purpose.
  write('truth.ivecs', Buffer.from(new Int32Array([2, 0, 1, 2, 3, 0]).buffer));
  ok('import data line line.fbin --metric l2');
  const search = 'search data line --queries queries.fbin --truth truth.ivecs';
  expect(ok(`${search} -k 2`).stdout).toMatch(/^recall@2 0\.7500, median latency [\d.]+ ms, 2 queries\n$/);
  fails(1, /only 2 neighbours/, search);
});

test('get prints what exists and names what does not; delete counts what it removed', async () => {
  const { ok, fails, json, storeNotes } = workspace();
  await storeNotes();
  expect(JSON.parse(fails(1, /"z"/, 'get data notes b z --json').stdout)).toEqual(notes[1]);
  fails(2, /Say what to delete/, 'delete data notes');
  expect(json('delete data notes b z')).toEqual([{ deleted: 1 }]);
  expect(json('delete data notes --filter {"user":"ann"}')).toEqual([{ deleted: 2 }]);
  ok('compact data');
  expect(ok('count data notes').stdout).toBe('0\n');
});

test('configure changes only what it is told to', async () => {
  const { json, storeNotes } = workspace();
  await storeNotes();
  const [added] = json('configure data notes --filter-field age:number --candidates 77 --memory 50MB');
  expect(added.filterFields).toEqual({ user: 'keyword', age: 'number' });
  const [changed] = json('configure data notes --drop-filter-field user --beam 7 --reset memory');
  expect(changed.filterFields).toEqual({ age: 'number' });
  expect(changed.effort).toEqual({ candidates: 77, beam: 7 });
  expect([added.memory, changed.memory]).toEqual([50e6, undefined]);
});

test('--auto-filter lets a filter name any field, and keeps the paths that were named before', async () => {
  const { ok, json, storeNotes } = workspace();
  await storeNotes();
  ok('configure data notes --auto-filter-text body --drop-filter-field user');
  expect(json('configure data notes --auto-filter')[0].autoFilter).toEqual({ text: ['body'] });
  expect(json('count data notes --filter {"user":{"$size":1}}')).toEqual(json('count data notes'));
  const [{ memory }] = json('plan --count 1M --dimensions 8 --auto-filter --mean-metadata-bytes 500');
  expect(memory.autoFilterBytes).toBeGreaterThan(500e6);
});

test('drop needs a yes', async () => {
  const { ok, fails, json, storeNotes } = workspace();
  await storeNotes();
  fails(2, /--yes/, 'drop data notes', { input: 'y\n' });
  expect(json('collections data')).toMatchObject([{ name: 'notes', dimensions: 3 }]);
  ok('drop data notes --yes');
  expect(json('collections data')).toEqual([]);
});

test('a graph collection is tuned, and then searched by later runs', () => {
  const { ok, json, write } = workspace();
  const rows = seededVectors(4200, 8);
  write('rows.fbin', fbin(rows));
  ok('import data rows rows.fbin --metric l2 --degree 16');
  const [tuned] = json('tune data rows --recall 0.9');
  expect(tuned.recall).toBeGreaterThanOrEqual(0.9);
  expect(json('info data rows')).toMatchObject([{ mode: 'graph', count: 4200, effort: tuned.effort }]);
  expect(json(`search data rows --vector ${rows[1234]}`)[0][0]).toMatchObject({ id: '1234', distance: 0 });
});

test('info gives the sizes, and export the records, when there is no room for the trees', () => {
  const { ok, path, write } = workspace();
  write('rows.fbin', fbin(seededVectors(5000, 3)));
  ok('import data rows rows.fbin --degree 8');
  rmSync(path('data', 'cache'), { recursive: true });
  const limited = 'ulimit -f 64 && exec "$0" "$1" info data rows --key-file onyx.key';
  const { status, stdout, stderr } = spawnSync('sh', ['-c', limited, process.execPath, main], {
    cwd: path(),
    encoding: 'utf8',
  });
  expect(stderr).toContain('could not be counted');
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^disk /m)]);
  expect(ok('export data rows --cache-dir rows.fbin/cache').stdout.match(/\n/g)).toHaveLength(5000);
});
