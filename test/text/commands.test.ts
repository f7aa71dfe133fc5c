import { existsSync, mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { workspace } from '../cli/workspace.js';
import { env } from './stand-in/environment.js';

function withNotes() {
  const space = workspace();
  mkdirSync(space.path('notes'));
  space.write('notes/car.md', '# Car\n\nThe car is red.');
  space.write('notes/tea.txt', 'Tea at four, ERR_KETTLE.');
  return space;
}

test('the collection remembers its model: search is hybrid, and a second import needs no flag', () => {
  const { ok, json, write } = withNotes();
  expect(json('import data notes notes --embed hub/small', { env })).toMatchObject([{ imported: 2 }]);
  ok('configure data notes --properties {"own":1}');
  const [[first, second]] = json('search data notes --text ERR_KETTLE', { env });
  // First place in both rankings, and second place by meaning alone.
  expect([first.text, second.text]).toEqual(['Tea at four, ERR_KETTLE.', '# Car\n\nThe car is red.']);
  expect([first.score, second.score]).toEqual([expect.closeTo(2 / 61, 4), expect.closeTo(1 / 62, 4)]);
  expect(json('search data notes --text ERR_KETTLE --no-embed')[0]).toHaveLength(1);
  write('notes/tea.txt', 'Tea at five.');
  expect(ok('import data notes notes', { env }).stdout).toMatch(/Imported 1 record .* 1 unchanged, 0 removed/);
});

test('with no model, text is searched by its words, and is never mixed with real vectors', async () => {
  const { fails, json, storeNotes, write } = withNotes();
  await storeNotes();
  fails(1, /"notes" has vectors, so its text needs a model/, 'import data notes notes');
  write('faq.csv', 'id,text\nq1,Kettles boil water\n');
  expect(json('import data words notes/tea.txt faq.csv --no-embed')).toMatchObject([{ imported: 2 }]);
  expect(json('search data words --text boiling')).toMatchObject([[{ id: 'q1' }]]);
  fails(1, /no vectors to compare.*--text/, 'search data words --like q1');
  fails(1, /made with no model.*new collection/, 'import data words notes --embed hub/small', { env });
});

test('a first import that cannot work says why, and leaves no database', () => {
  const { fails, path } = withNotes();
  fails(1, /Cannot load the model missing\/model/, 'import data notes notes --embed missing/model', { env });
  fails(1, /as a document.*--no-embed/, 'import data notes notes/tea.txt');
  expect(existsSync(path('data'))).toBe(false);
});
