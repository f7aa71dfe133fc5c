import { expect, test } from 'vitest';
import { workspace } from './workspace.js';

test.each([
  ['info --url http://ann:secret@127.0.0.1:6333', /^error: --url takes no user name or password/],
  ['info --url http://127.0.0.1:0', /not a server's URL/],
  ['search data notes --vector 1,0,0 -k 20k', /--k is 20000/],
  ['search data notes --vector 1e39,0,0', /finite numbers/],
  ['plan --count 5 --dimensions 4 --degree 1', /--degree is 1. Give 2 to 256/],
  ['serve data --port 0 --max-tags 5000', /--max-tags/],
  ['configure data notes --filter-field $a:tags', /cannot name a filter field/],
  [['count', 'data', ''], /Argument 2 is empty/],
  ['delete data notes --filter {}', /--filter is empty/],
  ['delete data notes --filter {"a":1} --filter {"b":2}', /--filter once/],
  ['delete data notes --filter {"n":{"$gt":1},"n":{"$lt":5}}', /"n" stands twice/],
])('%s is a wrong call, told before anything is opened', (line, message) => {
  workspace().fails(2, message, line);
});

test('a bad filter is a wrong call, and what is ignored or rounded gets a warning', async () => {
  const { ok, fails, storeNotes } = workspace();
  await storeNotes();
  fails(2, /Bad filter/, 'count data notes --filter {"$nor":[]}');
  const search = 'search data notes --vector 1,0,0 -k 1 -k 2 --format csv --filter {"user":12345678901234567891}';
  const { stderr } = ok(search);
  for (const words of ['only the last counts', '--format says how', 'is rounded']) expect(stderr).toContain(words);
  expect(ok('plan --count 5 --dimensions 4 --filter-field a:tags --filter-field b:tags').stderr).toBe('');
});
