/**
 * Values that lie inside a column of objects, such as `vector.text` or `response.body.data[0].embedding`. Each is lifted
 * out into a column of its own, so that the rest of the reader sees only flat rows. What remains of the object stays
 * where it was, and becomes metadata.
 */
import { invalid, quoteAll } from '../problems.js';
import { parseLiteral } from '../text/literals.js';
import { isVectorName } from './names.js';
import type { Row } from './rows.js';
import { isPlainObject, toJson } from './values.js';
import { isPlainlyVector } from './vector-cell.js';

/** The new column's name, and the keys that lead to it. The first key is the name of a column. */
export interface Lift {
  name: string;
  keys: string[];
}

/** How deep, and in how many of the first rows, vectors are looked for when no flag names them. */
const searched = { levels: 4, rows: 32 };

/** What can be reached into: an object or a list, also one that a cell of CSV or Parquet spells as a string. */
function containerIn(value: unknown): Record<string, unknown> | undefined {
  const parsed = typeof value === 'string' ? parseLiteral(value) : value;
  return isPlainObject(parsed) || Array.isArray(parsed) ? (parsed as Record<string, unknown>) : undefined;
}

export function objectOf({ names, cells }: Row): Record<string, unknown> {
  return Object.fromEntries(names.map((name, index) => [name, cells[index]]));
}

/** Follows a dotted path, in which `a[0]` and `a.0` are the same. A key may itself hold dots. */
export function follow(root: unknown, path: string): { keys: string[]; value: unknown } | undefined {
  const container = containerIn(root);
  const parts = path.replace(/\[(\d+)\]/g, '.$1').split('.');
  for (let count = parts.length; container && count > 0; count--) {
    const key = parts.slice(0, count).join('.');
    if (!Object.prototype.propertyIsEnumerable.call(container, key)) continue;
    if (count === parts.length) return { keys: [key], value: container[key] };
    const inner = follow(container[key], parts.slice(count).join('.'));
    if (inner) return { keys: [key, ...inner.keys], value: inner.value };
  }
  return undefined;
}

/** The lift that a flag asks for, unless it names a column or nothing at all. */
export function askedLift(sample: Row[], request: string | undefined): Lift | undefined {
  if (request === undefined || !/[.[]/.test(request)) return undefined;
  if (sample.some(({ names }) => names.includes(request))) return undefined;
  for (const row of sample) {
    const found = follow(objectOf(row), request);
    if (found) return { name: request, keys: found.keys };
  }
  return undefined;
}

/** The only vector within `columns` that has a telling name on its path. Several are refused. */
export function foundLift(file: string, sample: Row[], columns: string[]): Lift | undefined {
  const found = new Map<string, Lift>();
  const visit = (value: unknown, keys: string[]): void => {
    if (typeof value !== 'string' && isPlainlyVector(value)) {
      if (keys.length > 1 && keys.some(isVectorName)) found.set(keys.join('.'), { name: keys.join('.'), keys });
    } else if (isPlainObject(value) && !isSparseVector(value) && keys.length < searched.levels) {
      for (const [key, inner] of Object.entries(value)) visit(inner, [...keys, key]);
    }
  };
  for (const row of sample.slice(0, searched.rows).map(objectOf)) {
    for (const column of columns) visit(containerIn(row[column]), [column]);
  }
  if (found.size <= 1) return [...found.values()][0];
  throw invalid(file, `${quoteAll([...found.keys()])} could each be the vectors. Choose with --vector-column.`);
}

export function isSparseVector(value: Record<string, unknown>): boolean {
  return Object.hasOwn(value, 'indices') && Object.hasOwn(value, 'values');
}

/** Makes a function that flattens one row after another. */
export function lifter(lifts: Lift[]): (row: Row) => Row {
  let shared: string[] = [];
  return (row) => {
    const columns = new Map(row.names.map((name, index) => [name, row.cells[index]]));
    for (const { name, keys } of lifts) {
      const { taken, rest } = take(columns.get(keys[0]), keys.slice(1));
      if (rest === undefined) columns.delete(keys[0]);
      else columns.set(keys[0], rest);
      columns.set(name, taken);
    }
    const names = [...columns.keys()];
    if (names.length !== shared.length || names.some((name, index) => name !== shared[index])) shared = names;
    return { ...row, names: shared, cells: [...columns.values()] };
  };
}

/** Splits a value into what lies at `keys` and all the rest, which is undefined if nothing is left. */
function take(value: unknown, keys: string[]): { taken: unknown; rest: unknown } {
  if (keys.length === 0) return { taken: value, rest: undefined };
  const [key, ...innerKeys] = keys;
  const container = containerIn(value);
  if (!container || !Object.hasOwn(container, key)) return { taken: undefined, rest: value };
  const { taken, rest: inner } = take(container[key], innerKeys);
  const entries = Object.entries(container).map(([name, item]) => [name, name === key ? inner : item] as const);
  const kept = entries.filter(([, item]) => item !== undefined);
  if (kept.length === 0) return { taken, rest: undefined };
  // In a list, the items that are left keep their places.
  const rest = Array.isArray(container) ? entries.map(([, item]) => item ?? null) : Object.fromEntries(kept);
  return { taken, rest: typeof value === 'string' ? JSON.stringify(toJson(rest)) : rest };
}
