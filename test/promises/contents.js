// What the release is asked to store, and what must therefore come back. Everything here is computed from row numbers,
// and the committed vaults were written from it: add cases, but change none.

export const KEY = Uint8Array.from({ length: 32 }, (_, index) => index);

const filterFields = { user: 'keyword', labels: 'tags', 'info.size': 'number', open: 'boolean', when: 'datetime' };
const common = { dimensions: 8, maxRecordBytes: 192, filterFields, properties: { owner: 'Zoë' } };

/** Each filter, beside what it means. */
export const FILTERS = [
  [{ user: 'ann' }, (metadata) => metadata.user === 'ann'],
  [{ labels: 'red' }, (metadata) => metadata.labels?.includes('red')],
  [{ 'info.size': { $gte: 7.5 } }, (metadata) => metadata.info?.size >= 7.5],
  [{ open: false }, (metadata) => metadata.open === false],
  [{ when: { $lt: '2021-01-01' } }, (metadata) => metadata.when < '2021'],
  [{ user: { $exists: false } }, (metadata) => metadata.user === undefined],
];

const small = (name, metric, settings) => ({
  name,
  rows: 60,
  mode: 'small',
  settings: { ...common, metric, ...settings },
});
const large = (name, metric, rows, settings) => ({ ...small(name, metric, settings), rows, mode: 'graph' });

const SMALL = [
  small('small cosine', 'cosine'),
  small('small/l2 é', 'l2', { capacity: 100, memory: 65_000 }),
  small('small dot', 'dot', { maxTags: 4 }),
  { ...small('empty', 'cosine'), rows: 0 },
];

const LARGE = [
  large('large cosine', 'cosine', 4300, { dimensions: 24 }),
  large('large l2', 'l2', 4300, { capacity: 4400, degree: 16, effort: { candidates: 64, rerank: 32, beam: 4 } }),
  large('large dot', 'dot', 4300, { degree: 24, hintBytes: 4, pruningHintBytes: 8 }),
];

/**
 * A `closed` database has a seal in its cache. An `abandoned` one has log frames that no manifest mentions. Sealed trees
 * take too much room to commit, so only the `whole` size has them.
 */
export function databases(size) {
  const [cosine, l2, dot] = LARGE;
  return { closed: size === 'whole' ? [...SMALL, cosine, dot] : SMALL, abandoned: [...SMALL, l2] };
}

function scramble(value) {
  const once = Math.imul(value ^ (value >>> 16), 0x45d9f3b);
  const twice = Math.imul(once ^ (once >>> 16), 0x45d9f3b);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** The values use all of a float32's bits, so that a migration that rounds them is caught. */
export function vectorOf(seed, dimensions) {
  return Float32Array.from({ length: dimensions }, (_, axis) => scramble(seed * 64 + axis + 1) / 2 ** 31 - 1);
}

export function recordOf(row, dimensions, version = 0) {
  const record = { id: row % 5 ? `note-${row}` : String(row), vector: vectorOf(row + version * 100_000, dimensions) };
  if (row % 7) record.text = `Zürich 東京 ${version}\n${'x'.repeat(row % 20)}`;
  if (row % 11 === 0) return record;
  const metadata = {
    user: ['ann', 'bo', 'cy', 'gone'][row % 4],
    labels: [['red'], ['red', 'blue'], []][row % 3],
    info: { size: (row % 20) / 2 },
    open: row % 6 < 3,
    when: `${2019 + (row % 5)}-03-04T05:06:07Z`,
    extra: [null, row],
  };
  return { ...record, metadata };
}

/** The calls that follow the import, each of them small enough to stay in the log. */
export function changesOf({ rows, settings: { dimensions } }) {
  if (rows === 0) return [];
  const record = (row, version) => recordOf(row, dimensions, version);
  const update = (row, change) => ({ id: record(row).id, ...change });
  return [
    ['upsert', [record(rows), record(rows + 1), record(1, 1), record(22, 1)]],
    ['update', [update(2, { text: 'changed', metadata: { user: 'ann' } }), update(4, { text: null, unset: ['user'] })]],
    ['delete', [record(5).id, record(6).id, 'never there']],
    ['deleteWhere', { user: 'gone' }],
    ['upsert', [record(5, 2), record(3, 2)]],
  ];
}

function applyUpdate(record, { text, metadata, unset = [] }) {
  if (text === null) delete record.text;
  else record.text = text;
  for (const key of unset) delete record.metadata[key];
  Object.assign(record.metadata, metadata);
}

export function importedRecords({ rows, settings }) {
  return Array.from({ length: rows }, (_, row) => recordOf(row, settings.dimensions));
}

/** The records that a collection holds after its import and its changes, by id. */
export function expectedRecords(collection) {
  const records = new Map(importedRecords(collection).map((record) => [record.id, record]));
  const calls = {
    upsert: (added) => added.map((record) => records.set(record.id, record)),
    update: (updates) => updates.map((update) => applyUpdate(records.get(update.id), update)),
    delete: (ids) => ids.map((id) => records.delete(id)),
    deleteWhere: ({ user }) => [...records].map(([id, { metadata }]) => metadata?.user === user && records.delete(id)),
  };
  for (const [call, argument] of changesOf(collection)) calls[call](argument);
  return records;
}
