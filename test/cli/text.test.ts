import { expect, test } from 'vitest';
import { jsonLines, notes, workspace } from './workspace.js';

const idsOf = (hits) => hits.map(({ id }) => id);

test('search finds words, alone and with a vector, once there is a text index', () => {
  const { write, ok, json, fails } = workspace();
  write('notes.jsonl', jsonLines(notes));
  ok('import data notes notes.jsonl');
  fails(1, /no textIndex/, 'search data notes --text third');
  ok('configure data notes --text-field $text --text-field user');
  expect(json('configure data notes --text-language none')[0].textIndex).toEqual({
    language: 'none',
    fields: ['$text', 'user'],
  });
  expect(ok('search data notes --text bob').stdout).toMatch(/score.*\nb\s/);
  expect(idsOf(json('search data notes --text third --vector [1,0,0]')[0])).toEqual(['c', 'a', 'b']);
  expect(ok('plan --count 1M --dimensions 384 --text-index').stdout).toMatch(/text index +\d+.* MB/);
});

test.each(['jsonl', 'parquet'])('sparse vectors go out to a %s file and come back', (format) => {
  const { write, ok, json } = workspace();
  const sparse = { words: { indices: [3, 70_000], values: [0.5, 2] } };
  write('notes.jsonl', jsonLines([{ ...notes[0], sparse }, notes[1]]));
  ok('import data notes notes.jsonl --sparse-vector words:idf --text-index');
  ok(`export data notes out.${format}`);
  ok(`import data copy out.${format} --sparse-vector words`);
  expect(json('get data copy a b')).toEqual([{ ...notes[0], sparse }, notes[1]]);
});
