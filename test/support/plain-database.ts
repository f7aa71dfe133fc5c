/** A database with no tricks, and MongoDB's rules for filters, written without any of the product's code. */

export function plainDistance(metric, left, right) {
  let dot = 0;
  let leftSquare = 0;
  let rightSquare = 0;
  let gap = 0;
  for (let index = 0; index < left.length; index++) {
    dot += left[index] * right[index];
    leftSquare += left[index] ** 2;
    rightSquare += right[index] ** 2;
    gap += (left[index] - right[index]) ** 2;
  }
  if (metric === 'l2') return Math.sqrt(gap);
  if (metric === 'dot') return -dot;
  return leftSquare && rightSquare ? 1 - dot / Math.sqrt(leftSquare * rightSquare) : 1;
}

function comparable(field, value) {
  return field === 'when' && typeof value === 'string' ? Date.parse(value) : value;
}

function equals(value, wanted) {
  if (Array.isArray(wanted)) return JSON.stringify(value) === JSON.stringify(wanted);
  return Array.isArray(value) ? value.includes(wanted) : (value ?? null) === wanted;
}

function holds(field, value, test) {
  if (test === null || typeof test !== 'object' || Array.isArray(test)) return equals(value, comparable(field, test));
  return Object.entries(test).every(([operator, operand]) => {
    const anyOf = (list) => list.some((each) => holds(field, value, each));
    const bound = comparable(field, operand);
    const isNumber = typeof value === 'number';
    return {
      $eq: () => anyOf([operand]),
      $ne: () => !anyOf([operand]),
      $in: () => anyOf(operand),
      $nin: () => !anyOf(operand),
      $gt: () => isNumber && value > bound,
      $gte: () => isNumber && value >= bound,
      $lt: () => isNumber && value < bound,
      $lte: () => isNumber && value <= bound,
      $exists: () => (value !== undefined) === operand,
      $empty: () => ((value ?? null) === null || (Array.isArray(value) && value.length === 0)) === operand,
      $not: () => !holds(field, value, operand),
      $elemMatch: () =>
        [value].flat().some((each) => (each ?? null) !== null && !holds(field, each, { $in: operand.$nin })),
    }[operator]();
  });
}

export function plainMatches(record, filter = {}) {
  return Object.entries(filter).every(([key, test]) => {
    if (key === '$and') return test.every((part) => plainMatches(record, part));
    if (key === '$or') return test.some((part) => plainMatches(record, part));
    if (key === '$not') return !plainMatches(record, test);
    const value = key === '$id' ? record.id : key.split('.').reduce((inner, part) => inner?.[part], record.metadata);
    return holds(key, comparable(key, value), test);
  });
}

export class PlainDatabase {
  records = new Map();

  constructor(metric) {
    this.metric = metric;
  }

  matching(filter) {
    return [...this.records.values()].filter((record) => plainMatches(record, filter));
  }

  write({ deleteWhere, delete: ids = [], upsert = [] }) {
    const before = this.records.size;
    if (deleteWhere) for (const { id } of this.matching(deleteWhere)) this.records.delete(id);
    for (const id of ids) this.records.delete(id);
    const deleted = before - this.records.size;
    for (const record of upsert) this.records.set(record.id, structuredClone(record));
    return { deleted };
  }

  update(updates) {
    for (const { id, vector, text, metadata } of updates) {
      const record = this.records.get(id);
      if (record && vector) record.vector = vector;
      if (record && text !== undefined) record.text = text;
      if (record && metadata) record.metadata = { ...record.metadata, ...metadata };
    }
    return new Set(updates.map(({ id }) => id).filter((id) => this.records.has(id))).size;
  }

  updateWhere(filter, change) {
    return this.update(this.matching(filter).map(({ id }) => ({ ...change, id })));
  }

  /** Each string, number and boolean of a top-level field, with the records that have it. */
  byValue(field, filter) {
    const groups = new Map();
    for (const record of this.matching(filter)) {
      for (const value of new Set([record.metadata?.[field] ?? []].flat()))
        if (value !== null) groups.set(value, [...(groups.get(value) ?? []), record]);
    }
    return groups;
  }

  search(vector, { k, filter }) {
    return this.matching(filter)
      .map((record) => ({ ...record, distance: plainDistance(this.metric, vector, record.vector) }))
      .sort((left, right) => left.distance - right.distance)
      .slice(0, k);
  }

  sorted() {
    return [...this.records.values()].sort((left, right) => (left.id < right.id ? -1 : 1));
  }
}
