import { describe, expect, test } from 'vitest';
import { file, load, pipe, read, vectorsOf } from './files.js';

const records = [
  { id: '007', vector: [0.5, -1.25, 3], text: 'Héllo, "you"', metadata: { price: 2.5, zip: '01234', sold: true } },
  { id: '1e3', vector: [1.5, 2, 0.25], text: 'two', metadata: { price: 3, zip: '99999', sold: false } },
];
const vectors = records.map((record) => record.vector);
const table = [
  ['id', 'text', 'price', 'zip', 'sold', 'vector'],
  ['007', '"Héllo, ""you"""', '2.5', '01234', 'True', '"[0.5, -1.25, 3.0]"'],
  ['1e3', 'two', '3', '99999', 'False', '"[1.5, 2.0, 0.25]"'],
];
const joined = (delimiter, rows = table) => `${rows.map((row) => row.join(delimiter)).join('\n')}\n`;
const csv = joined(',');
const jsonl = records.map((record) => `${JSON.stringify(record)}\n`).join('');

const spellings = (text) => ({
  'as it is': text,
  'with a byte-order mark': `\ufeff${text}`,
  'in UTF-16': Buffer.from(`\ufeff${text}`, 'utf16le'),
  'in big-endian UTF-16 with no mark': Buffer.from(text, 'utf16le').swap16(),
  'with CRLF': text.replaceAll('\n', '\r\n'),
  'with CR': text.replaceAll('\n', '\r'),
  'with blank lines': `\n${text.replaceAll('\n', '\n  \n\n')}`,
  'with no last line end': text.trimEnd(),
  'in a code fence': `\`\`\`\n${text}\`\`\`\n`,
});

describe.each([
  ['a.csv', csv, records],
  ['a.jsonl', jsonl, records],
  ['a.json', JSON.stringify(records, null, 2), records],
  ['a.txt', '2 3\n007 0.5 -1.25 3\n1e3 1.5 2 0.25 \n', records.map(({ id, vector }) => ({ id, vector }))],
])('%s', (name, text, expected) => {
  test.each(Object.entries(spellings(text)))('is read %s', async (_, content) => {
    expect(await read(file(name, content))).toEqual(expected);
    expect(await read(pipe(content, 3))).toEqual(expected);
  });
});

describe('CSV', () => {
  test.each(
    Object.entries({
      semicolons: joined(';'),
      tabs: joined('\t'),
      'a space after each comma': joined(', '),
      'a sep line': `sep=;\n${joined(';')}`,
      'a decimal comma': joined(';').replace('2.5', '2,5'),
      'a title': `Embeddings for 2024\nRows,2\n\n${csv}`,
      'an index column': joined(
        ',',
        table.map((row, index) => [index ? String(index - 1) : '', ...row]),
      ),
      'empty cells and rows at the end': `${csv.replaceAll('\n', ',\n')},,,,,,\n`,
      'vectors with no quotes': csv.replace(/"(\[.*\])"/g, '$1'),
      'a repeated header': joined(',', [table[0], table[1], table[0], table[2]]),
    }),
  )('is read with %s', async (_, content) => {
    expect(await read(pipe(content))).toEqual(records);
  });

  test.each([
    '[ 0.5  -1.25\n  3.  ]',
    'array([ 0.5 , -1.25,  3.  ], dtype=float32)',
    '[np.float32(0.5), np.float32(-1.25), np.float32(3.0)]',
    "tensor([[ 0.5000, -1.2500,  3.0000]], device='cuda:0')",
    '{0.5,-1.25,3}',
    '(5e-1, -1.25, 3)',
    '0.5 -1.25 3',
    '0,5; -1,25; 3',
  ])('takes the vector %j', async (cell) => {
    expect(await vectorsOf(pipe(`id,vector\na,"${cell}"\n`))).toEqual([vectors[0]]);
  });

  test.each([
    ['0.5,-1.25,3\n1.5,2,0.25\n', undefined],
    [',0,1,2\n0,0.5,-1.25,3\n1,1.5,2,0.25\n', undefined],
    ['0,1,2\n0.5,-1.25,3.0\n1.5,2.0,0.25\n', undefined],
    ['x,y,z\n0.5,-1.25,3\n1.5,2,0.25\n', undefined],
    ['a,0.5,-1.25,3\nb,1.5,2,0.25\n', 'a'],
    ['17,0.5,-1.25,3.0\n4,1.5,2.0,0.25\n', '17'],
    ['dim_2;dim_1;dim_0;ID\n3;-1,25;0,5;a\n0,25;2;1,5;b\n', 'a'],
    ['"V1","V2","V3"\n"a",0.5,-1.25,3\n"b",1.5,2,0.25\n', 'a'],
  ])('finds vectors spread over the columns of %j', async (content, id) => {
    const found = await read(pipe(content));
    expect(found.map((record) => record.vector)).toEqual(vectors);
    expect(found[0]).toEqual({ id, vector: vectors[0] });
  });

  test('keeps ids and text to the last space', async () => {
    expect(await read(pipe('id,text,vector\n a ,NaN ,[1]\n'))).toEqual([{ id: ' a ', text: 'NaN ', vector: [1] }]);
  });

  test('reads metadata as Python prints it', async () => {
    const [record] = await read(pipe(`vector,metadata\n[1],"{'a': [True, None], 'b': ""it's\\n""}"\n`));
    expect(record.metadata).toEqual({ a: [true, null], b: "it's\n" });
  });

  test('asks whether a first row of 0,1,2 is a header', async () => {
    await expect(read(pipe('0,1,2\n3,4,5\n'))).rejects.toThrow('--header or --no-header');
    expect(await vectorsOf(pipe('0,1,2\n3,4,5\n'), { header: false })).toHaveLength(2);
    expect(await vectorsOf(pipe('0,1,2\n3,4,5\n'), { header: true })).toEqual([[3, 4, 5]]);
  });

  test('asks for an encoding rather than guess one', async () => {
    const path = file('excel.csv', Buffer.from('id,vector\na,[1]\ncaf\xe9 \x80,[2]\n', 'latin1'));
    await expect(read(path)).rejects.toThrow(/line 3: it is not valid UTF-8.*--encoding/);
    expect((await read(path, { encoding: 'windows-1252' }))[1].id).toBe('café €');
  });
});

describe('JSON', () => {
  test('loses no record that shares its line with a comment', async () => {
    const text = '[\n/* first */ {"vector": [1]},\n/* a note */\n{"vector": [2]}, /* last */ ]';
    expect(await vectorsOf({ ...pipe(text), name: 'a.json' })).toEqual([[1], [2]]);
  });

  test('keeps every digit of an id', async () => {
    const found = await read(
      pipe('{"id":12345678901234567891,"vector":[1]}\n{"id":9007199254740992,"vector":[2],"n":NaN}'),
    );
    expect(found).toEqual([
      { id: '12345678901234567891', vector: [1] },
      { id: '9007199254740992', vector: [2], metadata: { n: null } },
    ]);
  });

  const pairs = vectors.map((vector, row) => ({ id: 'ab'[row], vector }));
  test.each([
    { data: pairs, usage: {} },
    { result: { points: pairs } },
    { ids: ['a', 'b'], embeddings: vectors, uris: null },
    { a: vectors[0], b: vectors[1] },
    { id: { 0: 'a', 1: 'b' }, vector: { ...vectors } },
    { a: { vector: vectors[0] }, b: { vector: vectors[1] } },
    { columns: ['id', 'vector'], index: [0, 1], data: pairs.map(Object.values) },
  ])('finds the records in %j', async (document) => {
    expect(await read(pipe(JSON.stringify(document)))).toEqual(pairs);
  });

  test.each([
    '[[0.5,-1.25,3],[1.5,2,0.25]]',
    '[0.5,-1.25,3]\n[1.5,2,0.25]',
    '[[ 0.5  -1.25  3.  ]\n [ 1.5   2.    0.25]]',
  ])('reads the bare vectors of %j', async (content) => {
    expect(await load(pipe(content))).toMatchObject({ bare: true, records: vectors.map((vector) => ({ vector })) });
  });
});

test("GloVe's odd words are ids like any other", async () => {
  const words = ['[', ',', '"', '2010', '. . .', '\u00a0', 'nan', '#', 'the'];
  const found = await read(pipe(words.map((word) => `${word} 0.5 -1.25 3\n`).join('')));
  expect(found).toEqual(words.map((id) => ({ id, vector: vectors[0] })));
});

test.each([
  ['id,text,vector\r\na,"x\r\ny","[1,2]"\r\n\r\nb,z,[1]\r\n', 'line 5: its vector has 1 dimensions'],
  ['id,vector\na,\nb,"[1,2]"\n', 'line 2: it has no vector'],
  ['id,vector\na,"[1,2]"\n,"[1,2]"\n', 'line 3: it has no id'],
  ['id,vector\na,"[1,,2]"\n', 'line 2: value 2 of the vector is missing'],
  ['id,vector\na,"[1,1e39]"\n', 'line 2: value 2 of the vector is 1e+39, which is too large'],
  ['id,vector\na,[0.1 0.2 ... 0.3]\n', 'line 2: the vector was shortened'],
  ['id,vector\na,"[0.1, 0.2"\n', 'line 2: the vector has no closing bracket'],
  ['id,vector\na,"[1,2]"\nb,"[1,', 'line 3: a quote that opens here is never closed'],
  ['id,x,y\na,1,2\nb,1,2,3\n', 'line 3: it has 4 cells'],
  ['id,x,y\na,1,2\nb,3,4\nTotal,4,6\n', 'line 4: it is a row of totals'],
  ['id,price,weight\na,1.5,2\nb,3.5,4\n', 'it holds no vectors'],
  ['{"vector":[1]}\n{"vector":[NaN]}\n', 'line 2: value 1 of the vector is NaN'],
  ['{"vector":[1]}\n{"vector":[-Infinity]}\n', 'line 2: value 1 of the vector is -Infinity'],
  ['{"vector":[1]}\n{"vector":[null]}\n', 'line 2: value 1 of the vector is missing'],
  ['{"vector":[1]}\n{"vector":[2]\n{"vector":[3]}\n', 'line 2: the file is cut off'],
  ['{"vector":[1]}\n{vector:[2]}\n', 'line 2: the record that begins here is not valid JSON'],
  ['[{"vector":[1]},\n{"vector":[2]}', 'its array is never closed'],
  ['{"id":1.5,"vector":[1]}', 'line 1: its id is 1.5'],
  ['{"a":[1,2],"b":null,"c":[3,4]}', 'record 2: it has no vector'],
  ['{"a":[null,2],"b":[1,2],"c":[3,4]}', 'record 1: value 1 of the vector is missing'],
  ['a 0.1 0.2\nb 0.1 0.2\nc 0.1 0.2 0.3\n', 'line 3: its vector has 3 dimensions, not 2'],
  ['3 2\na 0.1 0.2\nb 0.1 0.2\n', 'promises 3 rows, but it holds 2'],
  ['', 'it holds no records'],
])('%j is refused with its place and cause', async (content, cause) => {
  await expect(read(pipe(content))).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
    message: expect.stringContaining(cause),
  });
});
