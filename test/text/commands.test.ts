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

test('a first import that cannot work says why, and leaves no database', () => {
  const { fails, path } = withNotes();
  fails(1, /Cannot load the model missing\/model/, 'import data notes notes --embed missing/model', { env });
  fails(1, /needs a model.*--embed/, 'import data notes notes');
  expect(existsSync(path('data'))).toBe(false);
});
