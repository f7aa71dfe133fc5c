import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { writeRecords } from '../../src/formats/index.js';
import { file, fixture, folder, load, pipe, read, vectorsOf } from './files.js';

/** What one column of a CSV file becomes, and the notes. */
async function column(cells, { name = 'x', delimiter = ',', beside = '1', options = {} } = {}) {
  const rows = [['id', 'vector', 'other', name], ...cells.map((cell, row) => [row, '[1]', beside, `"${cell}"`])];
  const { records, notes } = await load(pipe(rows.map((row) => row.join(delimiter)).join('\n'), 4096), options);
  return { values: records.map(({ metadata }) => metadata[name]), notes: notes.join('\n') };
}

describe('a CSV column', () => {
  test.each([
    [['1.200', '31.000'], { delimiter: ';', beside: '0,5' }],
    [['1.200', '31.000'], { delimiter: ';' }],
    [['1.200', '31.000'], { delimiter: '\t', beside: '0,5' }],
    [['1,200', '31,000'], { delimiter: ';', beside: '0.5' }],
    [['1.234,5', '7'], { delimiter: ';' }],
    [['1\u00a0234,5', '31\u00a0000'], { delimiter: ';' }],
    [['1.10', '1.2', '1.9'], {}],
    [['1.10', '12E3'], {}],
    [['1.10', '2.20'], { name: 'item_code' }],
    [['12E3', '4711'], {}],
    [['007', '12'], {}],
    [['12345678901234567891', '1'], {}],
    [['0.12345678901234567891', '1'], {}],
  ])('of %j (%j) stays as written, with a note', async (cells, style) => {
    expect(await column(cells, style)).toEqual({ values: cells, notes: expect.stringContaining('--column-type') });
  });

  test.each([
    [['1.125', '31.5'], [1.125, 31.5], { delimiter: ';' }],
    [['1.125', '31.001'], [1.125, 31.001], {}],
    [['0,5', '1,125'], [0.5, 1.125], { delimiter: ';' }],
    [['3.0', '1e-05', '1.5e+20', '0.30000000000000004'], [3, 1e-5, 1.5e20, 0.1 + 0.2], {}],
  ])('of %j is plainly numbers', async (cells, values, style) => {
    expect(await column(cells, style)).toEqual({ values, notes: '' });
  });

  test('of prices is numbers, and a note names the zero that is lost', async () => {
    const notes = expect.stringMatching(/"19.90" becomes 19.9.*--column-type/);
    expect(await column(['19.90', '5.25'])).toEqual({ values: [19.9, 5.25], notes });
  });

  test.each([
    ['string', ['1', '2.50'], ['1', '2.50']],
    ['number', ['1,200.5', '1.10'], [1200.5, 1.1]],
    ['decimal-comma', ['1.200', '31.000,5', '0,125'], [1200, 31000.5, 0.125]],
  ])('is read as %s when that is asked for', async (type, cells, values) => {
    expect(await column(cells, { options: { columnTypes: { x: type } } })).toEqual({ values, notes: '' });
  });

  test('that is not of the type asked for is refused', async () => {
    const options = { columnTypes: { x: 'decimal-comma' } };
    await expect(column(['1', '1.5'], { options })).rejects.toThrow(/line 3: column "x" has "1.5"/);
  });

  test('keeps infinity, and tells of it and of missing values', async () => {
    const notes = expect.stringMatching(/"inf", which stay strings.*"n\/a" is taken for a missing value/s);
    expect(await column(['1', 'inf', 'n/a'])).toEqual({ values: [1, 'inf', undefined], notes });
  });

  test('keeps a code that comes after the first rows, and tells of it', async () => {
    const { values, notes } = await column([...Array(1500).fill('1.5'), '12E3']);
    expect(values.slice(-2)).toEqual([1.5, '12E3']);
    expect(notes).toContain('"12E3"');
  });
});

test('a vector with decimal commas and a point that may group thousands is refused', async () => {
  await expect(read(pipe('id;x;y\na;0,5;1.200\n'))).rejects.toThrow('line 2: value 2 of the vector is "1.200"');
});

describe('JSON', () => {
  test('keeps infinity as a string, and tells of it and of NaN', async () => {
    const { records, notes } = await load(pipe('{"vector":[1],"a":[-Infinity],"b":NaN,"c":"NaN"}'));
    expect(records[0].metadata).toEqual({ a: ['-Infinity'], b: null, c: 'NaN' });
    expect(notes.join()).toMatch(/"a", infinity becomes.*"b", NaN becomes null/);
  });

  test("takes pandas' NaN for a missing text or metadata", async () => {
    const text = 'A sentence that is long enough to be prose.';
    const content = `{"vector":[1],"about":"${text}","metadata":{"a":1}}\n{"vector":[2],"about":NaN,"metadata":NaN}`;
    expect(await read(pipe(content))).toEqual([{ vector: [1], text, metadata: { a: 1 } }, { vector: [2] }]);
  });

  test('keeps long integers, a key named __proto__, and the last of a repeated key', async () => {
    const [{ metadata }] = await read(pipe('{"vector":[1],"m":{"__proto__":[-12345678901234567891],"a":1,"a":2,}}'));
    expect(JSON.stringify(metadata)).toBe('{"m":{"__proto__":["-12345678901234567891"],"a":2}}');
  });

  test('is cut into the same records wherever its chunks end', async () => {
    const rows = ['a"]}\\', '// [{', '\u2028/*'].map((text, row) => ({ vector: [row, -1e-7].map(Math.fround), text }));
    const content = `// [\n[${rows.map((row) => JSON.stringify(row, null, 1)).join(',\r\n')},]`;
    for (let size = 1; size <= 12; size++) expect(await read(pipe(content, size))).toEqual(rows);
  });
});

describe('a CSV export', () => {
  const recordsOf = (ids) => ids.map((id) => ({ id, vector: Float32Array.of(1) }));

  test('keeps apart the ids that it guards, and counts them', async () => {
    const path = `${folder}/guarded.csv`;
    expect(await writeRecords(path, recordsOf(['-5', "'-5", "'a", 'b']))).toMatchObject({ guardedCells: 2 });
    const { records, notes } = await load(path);
    expect(records.map(({ id }) => id)).toEqual(["'-5", "''-5", "'a", 'b']);
    expect(notes.join()).toContain('apostrophe');
  });

  test('refuses text that UTF-8 cannot hold', async () => {
    const records = [{ ...recordsOf(['a'])[0], text: '\ud800' }];
    await expect(writeRecords(`${folder}/half.csv`, records)).rejects.toThrow('surrogate');
  });
});

describe('HDF5', () => {
  test('gives strings as UTF-8, and tells of those that are not', async () => {
    const { records, notes } = await load(fixture('strings.h5'));
    expect(records.map(({ id, metadata }) => ({ id, ...metadata }))).toEqual([
      { id: 'Zürich', city: 'Genève', legacy: 'Genève', key: 'a\0b' },
      { id: '東京', city: 'Bern', legacy: 'Bern', key: 'a\0c' },
    ]);
    expect(notes.join()).toMatch(/legacy" is not UTF-8.*--encoding/);
  });

  test.each(['floats-earliest.h5', 'floats-latest.h5'])('tells the 16-bit floats of %s apart', async (name) => {
    for (const dataset of ['bfloat16', 'named', 'half']) {
      expect(await vectorsOf(fixture(name), { dataset })).toEqual([[1.5, 2, 3]]);
    }
    await expect(read(fixture(name), { dataset: 'odd' })).rejects.toThrow('another type');
  });

  test('reads a virtual dataset through its source, and tells of a row that has none', async () => {
    const { records, notes } = await load(fixture('view.h5'));
    expect(records.slice(0, 12).map(({ vector }) => vector)).toEqual(await vectorsOf(fixture('records.h5')));
    expect(notes.join()).toMatch(/Row 13 .* all zeros/);
  });

  test('refuses a virtual dataset whose source cannot be opened', async () => {
    const bytes = readFileSync(fixture('view.h5'));
    const cause = 'in "records.h5", which cannot be opened';
    await expect(read(pipe(bytes, 4096))).rejects.toThrow(cause);
    await expect(read(file('view.h5', bytes))).rejects.toThrow(cause);
    file('records.h5', 'not HDF5');
    await expect(read(`${folder}/view.h5`)).rejects.toThrow(cause);
  });
});

test("Parquet's JSON keeps its digits, an interval becomes a duration, and what is cut is told", async () => {
  const { records, notes } = await load(fixture('duckdb.parquet'));
  expect(records[0].metadata).toEqual({
    wait: 'P14M3DT4.5S',
    extra: { key: '12345678901234567891' },
    bare: '12345678901234567891',
    low: '-Infinity',
    seen: '2024-01-02T03:04:05.678Z',
  });
  expect(notes.join()).toContain('"seen", times are cut to the millisecond');
});
