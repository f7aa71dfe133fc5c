import { describe, expect, test } from 'vitest';
import { recordBytes } from '../../src/index.js';
import { expectRefusal } from '../support/fixtures.js';
import { collectionIn, exported, idsOf, MODES } from '../support/modes.js';

describe.each(MODES)('in $mode mode', (mode) => {
  test('ids, text and metadata come back exactly', async () => {
    const state = await collectionIn(mode, { maxRecordBytes: 256 });
    const metadata = JSON.parse('{"__proto__":{"a":1},"":[null,"\\ud800",1e300],"n":{"deep":[{}]}}');
    const records = [
      { id: ' \0\ufeff', vector: state.vector(), text: '\ufeffa\0\r\n😀', metadata },
      { id: '007', vector: state.vector(), text: '', metadata: {} },
      { id: '__proto__', vector: state.vector(), text: 'half \udc00 a pair' },
      { id: 'é', vector: Float32Array.of(3e38, -0, 1e-45, 0, 0, 0, 0, 0) },
    ];
    await state.collection.upsert(records);
    expect(await state.collection.get(idsOf(records))).toStrictEqual(records);
    expect(await exported(await state.reopen())).toStrictEqual(records);
  });

  test('a record may fill maxRecordBytes to the byte', async () => {
    const { collection, vector } = await collectionIn(mode, { maxRecordBytes: 21 });
    const record = { id: 'é', vector: vector(), text: '😀'.repeat(3), metadata: { a: 1 } };
    expect(recordBytes(record)).toBe(21);
    expect(() => recordBytes(undefined)).toThrow(/Expected a record/);
    await collection.upsert([record]);
    await expectRefusal(collection.upsert([{ ...record, id: 'éa' }]), 'TOO_LARGE', /"éa".*22 bytes.*21.*configure/);
    expect(await exported(collection)).toEqual([record]);
  });

  test('what the caller does to its arguments or results afterwards changes nothing', async () => {
    const { collection, vector } = await collectionIn(mode);
    const record = { id: 'a', vector: vector(), metadata: { list: [1] } };
    const original = structuredClone(record);
    const writing = collection.upsert([record]);
    record.vector.fill(9);
    record.metadata.list.push(2);
    await writing;
    (await collection.search(vector(), { withVector: true }))[0].vector.fill(9);
    expect(await collection.get(['a'])).toEqual([original]);
  });

  test('update merges keys, removes those asked for, and never creates a record', async () => {
    const state = await collectionIn(mode, { filterFields: { user: 'keyword' } });
    await state.collection.upsert([
      { id: 'a', vector: state.vector(), text: 'one', metadata: { user: 'ann', x: 1, y: 2 } },
    ]);
    const updates = [
      { id: 'a', metadata: { user: 'bo' }, unset: ['x'] },
      { id: 'absent', text: 'no' },
      { id: 'a', text: null },
    ];
    expect(await state.collection.update(updates)).toBe(1);
    expect(await state.collection.count({ user: 'ann' })).toBe(0);
    const collection = await state.reopen();
    expect((await collection.list({ withVector: false })).records).toStrictEqual([
      { id: 'a', metadata: { user: 'bo', y: 2 } },
    ]);
    await collection.update([{ id: 'a', unset: true, metadata: { z: 3 } }]);
    expect((await collection.get(['a']))[0].metadata).toEqual({ z: 3 });
  });

  test('an update that does not fit changes no record of its batch', async () => {
    const state = await collectionIn(mode);
    const records = state.records(2);
    await state.collection.upsert(records);
    await expectRefusal(
      state.collection.update([
        { id: 0, text: 'fits' },
        { id: 1, text: 'x'.repeat(128) },
      ]),
      'TOO_LARGE',
      /"1"/,
    );
    expect(await state.collection.get([0, 1])).toEqual(records);
    expect(await exported(await state.reopen())).toEqual(records);
  });

  test('a write past a fixed capacity is refused whole, and replacing records still works', async () => {
    const state = await collectionIn(mode, { capacity: 10 });
    const records = state.records(10);
    await state.collection.upsert(records);
    await expectRefusal(
      state.collection.write({ delete: ['0'], upsert: state.records(2, 'x') }),
      'FULL',
      /11 records.*10/,
    );
    await expectRefusal(state.collection.upsert(state.records(99, 'x')), 'FULL');
    await expectRefusal(state.collection.import(state.records(1, 'x')), 'FULL');
    expect(await exported(await state.reopen())).toEqual(records);
    expect(await state.collection.write({ delete: ['0'], upsert: [...state.records(1, 'x'), records[1]] })).toEqual({
      deleted: 1,
    });
    await state.collection.configure({ capacity: null });
    await state.collection.upsert(state.records(99, 'y'));
    expect(await state.collection.count()).toBe(109);
  });

  test('import numbers records by a counter that never falls, and steps over ids in use', async () => {
    const state = await collectionIn(mode);
    const bare = (count) => Array.from({ length: count }, () => ({ vector: state.vector() }));
    await state.collection.import(bare(2));
    await state.collection.delete([0, 1]);
    await state.collection.upsert([{ id: 3, vector: state.vector(), text: 'mine' }]);
    await (await state.reopen()).import(bare(2));
    expect((await exported(state.collection)).map(({ id, text }) => [id, text])).toEqual([
      ['2', undefined],
      ['3', 'mine'],
      ['4', undefined],
    ]);
  });

  test('paging neither repeats nor skips records that are replaced meanwhile', async () => {
    const { collection, records } = await collectionIn(mode);
    await collection.upsert(records(30));
    const first = await collection.list({ limit: 15 });
    await collection.upsert(records(30));
    const second = await collection.list({ limit: 15, after: first.next });
    expect(new Set(idsOf([...first.records, ...second.records])).size).toBe(30);
    expect(second.next).toBeUndefined();
    await expectRefusal(collection.list({ after: 'page 2' }), 'INVALID_ARGUMENT', /cursor/);
  });
});

test('bad records are refused by name and cause', async () => {
  const { collection, vector } = await collectionIn(MODES[0]);
  const cycle = {};
  cycle.self = cycle;
  const cases = [
    [{ id: '' }, /id at position 0/],
    [{ id: 1.5 }, /safe integer/],
    [{ id: 2 ** 53 }, /safe integer/],
    [{ id: '\ud800' }, /well-formed/],
    [{ id: undefined }, /id at position 0/],
    [{ vector: undefined }, /needs a vector/],
    [{ vector: '12345678' }, /needs a vector/],
    [{ vector: [1, 2, 3, Number.NaN, 5, 6, 7, 8] }, /NaN at index 3/],
    [{ vector: [1, 2, 3, 1e39, 5, 6, 7, 8] }, /1e\+39 at index 3/],
    [{ vector: [1, 2, 3, '4', 5, 6, 7, 8] }, /"4" at index 3/],
    [{ vector: [1, 2, 3, null, 5, 6, 7, 8] }, /null at index 3/],
    [{ text: 5 }, /as its text/],
    [{ metadata: [] }, /plain object/],
    [{ metadata: { a: [Number.NaN] } }, /NaN at "a.0"/],
    [{ metadata: { a: new Map() } }, /Map at "a"/],
    [{ metadata: { a: 1n } }, /1n at "a"/],
    [{ payload: {} }, /"payload".*metadata/],
  ];
  for (const [fault, message] of cases) {
    await expectRefusal(collection.upsert([{ id: 'a', vector: vector(), ...fault }]), 'INVALID_ARGUMENT', message);
  }
  await expectRefusal(collection.upsert([{ id: 'a', vector: vector(), metadata: cycle }]), 'TOO_LARGE', /nested/);
  await expectRefusal(collection.upsert([null]), 'INVALID_ARGUMENT', /position 0/);
  await expectRefusal(collection.search(vector(), { filters: {} }), 'INVALID_ARGUMENT', /"filters"/);
  expect(await collection.count()).toBe(0);
});
