import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { applyChanges } from '../../src/cli/text/changes.js';
import { readCorpus } from '../../src/cli/text/corpus.js';
import { hostView, watchShapes } from '../leakage/host.js';
import { expectRefusal, openForTest, scratchDirectory } from '../support/fixtures.js';

vi.mock('../../src/cli/output/output.js');
watchShapes();

const paragraphs = (...words) => words.map((word) => `${word} `.repeat(40 / (word.length + 1)).trim()).join('\n\n');

async function library(settings = {}) {
  const root = scratchDirectory();
  const events = [];
  const database = await openForTest(join(root, 'data'), { onIo: (event) => events.push(event) });
  const collection = await database.createCollection('notes', { dimensions: 2, maxRecordBytes: 512, ...settings });
  const path = (name) => join(root, name);
  const write = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
  };
  async function run(names, flags = {}) {
    const embedded = [];
    const embed = async (texts) => {
      embedded.push(...texts);
      return texts.map((text) => Float32Array.of(1, text.length));
    };
    const corpus = await readCorpus(names.map(path), flags);
    return { ...(await applyChanges(collection, corpus, embed, flags)), embedded };
  }
  const records = async () =>
    (await collection.list({ withVector: false })).records.sort((a, b) => (a.id < b.id ? -1 : 1));
  const ids = async () => (await records()).map(({ id }) => id.replace(`${root}/`, ''));
  return { root, events, collection, path, write, run, records, ids };
}

const small = { chunkSize: 50 };

test('a second run embeds what changed, and removes the chunks of files that shrank or went', async () => {
  const { write, run, ids, path, records } = await library();
  write('notes/a.md', paragraphs('one', 'two', 'six'));
  write('notes/deep/b.txt', paragraphs('ten', 'red'));
  write('notes/c.md', 'gone');
  write('notes/d.md', 'emptied');
  expect(await run(['notes'], small)).toMatchObject({ imported: 7, unchanged: 0, removed: 0 });
  const before = await records();
  expect(before[0]).toMatchObject({ text: paragraphs('one'), metadata: { source: path('notes/a.md'), chunk: 1 } });
  expect(await run(['notes'], small)).toEqual({ imported: 0, unchanged: 7, removed: 0, embedded: [] });
  expect(await records()).toEqual(before);

  write('notes/a.md', paragraphs('one', 'new'));
  write('notes/deep/b.txt', `\ufeff${paragraphs('ten', 'red').replaceAll('\n', '\r\n')}`);
  write('notes/d.md', '');
  rmSync(path('notes/c.md'));
  expect(await run(['notes'], small)).toEqual({ imported: 1, unchanged: 3, removed: 3, embedded: [paragraphs('new')] });
  expect(await ids()).toEqual(['notes/a.md#1', 'notes/a.md#2', 'notes/deep/b.txt#1', 'notes/deep/b.txt#2']);
  expect(await run(['notes'], { ...small, all: true })).toMatchObject({ imported: 4, unchanged: 0, removed: 0 });
});

test('it removes nothing that came from elsewhere, or that it passed over', async () => {
  const { write, run, ids, collection, path } = await library();
  for (const name of ['notes/a.md', 'notes/b.md', 'notes/.drafts/c.md', 'notes-old/a.md', 'other/notes/a.md'])
    write(name, 'text');
  await collection.upsert([{ id: 'own', vector: [1, 1], metadata: { source: path('notes/gone.md'), chunk: 1 } }]);
  await run(['notes/.drafts', 'notes-old', 'other/notes']);
  expect(await run(['notes'])).toMatchObject({ imported: 2, removed: 0 });
  expect(await run(['notes/a.md'])).toMatchObject({ unchanged: 1, removed: 0 });
  expect(await ids()).toHaveLength(6);
  mkdirSync(path('unmounted'));
  await expectRefusal(run(['unmounted']), 'INVALID_ARGUMENT', /no Markdown or text files/);
});

test('under --base a folder can move', async () => {
  const { write, run, ids, path } = await library();
  write('here/a.md', 'stays');
  write('here/b.md', 'goes');
  await run(['here'], { base: path('here') });
  renameSync(path('here'), path('there'));
  rmSync(path('there/b.md'));
  expect(await run(['there'], { base: path('there') })).toMatchObject({ imported: 0, unchanged: 1, removed: 1 });
  expect(await ids()).toEqual(['a.md#1']);
  await expect(run(['there'], { base: path('else') })).rejects.toThrow('not inside --base');
});

test('a row keeps its id unless it is split, and a table removes only what belongs to its own rows', async () => {
  const { write, run, ids, records } = await library();
  const table = (...rows) =>
    write('t.csv', `id,text,year\n${rows.map(([id, text]) => `${id},"${text}",2024`).join('\n')}`);
  table(['a', paragraphs('one', 'two', 'six')], ['b', 'short'], ['c', 'blanked'], ['d', 'left out']);
  await run(['t.csv']);
  expect(await ids()).toEqual(['a', 'b', 'c', 'd']);
  await run(['t.csv'], small);
  expect(await ids()).toEqual(['a#1', 'a#2', 'a#3', 'b', 'c', 'd']);
  expect((await records())[1].metadata).toEqual({ year: 2024, chunkOf: 'a', chunk: 2 });
  table(['a', paragraphs('one', 'two', 'ten')], ['a', paragraphs('one', 'two')], ['b', 'short'], ['c', '']);
  expect(await run(['t.csv'], small)).toMatchObject({ imported: 0, unchanged: 3, removed: 2 });
  expect(await ids()).toEqual(['a#1', 'a#2', 'b', 'd']);
});

test('rows with no ids are not added twice', async () => {
  const { write, run } = await library();
  write('t.jsonl', '{"text": "one", "n": 1}\n{"text": "one", "n": 2}\n');
  await run(['t.jsonl']);
  expect(await run(['t.jsonl'])).toMatchObject({ imported: 0, unchanged: 2 });
});

test.each([
  [
    'a.csv',
    'Notes of 2024\n\nid;title;Body\na;Trip;One, two\n',
    { id: 'a', text: 'One, two', metadata: { title: 'Trip' } },
  ],
  ['a.csv', 'text\nOne, two; three\n', { text: 'One, two; three' }],
  ['a.csv', 'id,kind,remark\na,document,Two words\n', { id: 'a', text: 'Two words', metadata: { kind: 'document' } }],
  [
    'a.jsonl',
    '{"id": "a", "text": "One", "vector": [1, 2, 3], "by": [{"n": 1}]}',
    { id: 'a', text: 'One', metadata: { by: [{ n: 1 }] } },
  ],
  ['a.json', '{"data": [{"id": "a", "content": "One"}]}', { id: 'a', text: 'One' }],
  ['a.txt', Buffer.from('\ufeffCafé\r\nau lait', 'utf16le'), { text: 'Café\nau lait' }],
])('%s is read: %j', async (name, content, expected) => {
  const path = join(scratchDirectory(), name);
  writeFileSync(path, content);
  const [passage, ...others] = (await readCorpus([path], {})).passages.values();
  expect(passage).toMatchObject(expected);
  expect(passage.metadata ?? {}).not.toHaveProperty('vector');
  expect(others).toEqual([]);
});

test.each([
  ['a.csv', 'question,answer\nWhy so,Just so\n', /Give --text-column/],
  ['a.csv', '1,This is a sentence.\n2,So is this.\n', /line 1.*--header or --no-header/],
  ['a.md', Buffer.from('fine\ncaf\xe9 noir', 'latin1'), /line 2.*--encoding/],
  ['a.txt', `${'plain text '.repeat(20)}\0\0`, /not text/],
  ['a.html', '<p>Hello</p>', /by its name it is not a document/],
])('%s is refused: %j', async (name, content, message) => {
  const path = join(scratchDirectory(), name);
  writeFileSync(path, content);
  await expectRefusal(readCorpus([path], {}), 'INVALID_ARGUMENT', message);
});

test('the host cannot tell no change from a few changes and removals, but sees the next power of two', async () => {
  async function secondRun(changed, removed) {
    const { root, events, write, run, path, collection } = await library({ capacity: 1000 });
    await collection.import(Array.from({ length: 200 }, (_, n) => ({ id: n, vector: [n, 1] })));
    for (let file = 0; file < 60; file++) write(`notes/${file}.md`, `note ${file}`);
    await run(['notes']);
    for (let file = 0; file < changed; file++) write(`notes/${file}.md`, 'edited');
    for (let file = 0; file < removed; file++) rmSync(path(`notes/${59 - file}.md`));
    events.length = 0;
    expect(await run(['notes'])).toMatchObject({ imported: changed, removed });
    return hostView(events, root);
  }
  const unchanged = await secondRun(0, 0);
  expect(await secondRun(15, 20)).toEqual(unchanged);
  expect(await secondRun(17, 0)).not.toEqual(unchanged);
});
