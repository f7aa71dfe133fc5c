/**
 * Finds the vectors among a table's columns: one column of lists, or a run of columns with a number each. A flag decides
 * first, then the names, then the cells. If two fit equally well, the file is refused.
 */
import { quote } from '../../errors.js';
import { invalid, quoteAll } from '../problems.js';
import type { ReadOptions } from '../types.js';
import { isIndexName, isUsualName, isVectorName, pickNamed } from './names.js';
import type { Column, RowSource } from './rows.js';
import { isPlainlyVector, listLength, numberIn } from './vector-cell.js';

/** The one column that holds lists, or the run of columns that hold a number each. */
export interface VectorColumns {
  names: string[];
  spread: boolean;
}

export function chooseVector(source: RowSource, columns: Column[], options: ReadOptions): VectorColumns | undefined {
  if (options.vectorColumn !== undefined) return asked(source, columns, options.vectorColumn);
  const taken = [options.idColumn, options.textColumn].map((name) => name?.toLowerCase());
  const free = columns.filter(
    ({ name }) => !taken.includes(name.toLowerCase()) && !isUsualName(name, 'id') && !isIndexName(name),
  );
  const numeric = numericAmong(source, free);
  const spread = source.headerless ? unnamedRun(source, columns, numeric, options) : namedRun(source, free, numeric);
  const lists = listColumns(free);
  const wins = (list: Column): boolean => isVectorName(list.name) || listLength(list.cells[0]) >= spread.length;
  if (lists.length > 1 && lists.some(wins))
    throw twoFit(
      source,
      lists.map(({ name }) => name),
    );
  if (lists.length === 1 && wins(lists[0])) return { names: [lists[0].name], spread: false };
  if (spread.length > 0) return { names: spread.map(({ name }) => name), spread: true };

  // A column with a vector's name is taken even so: reading it will then say which cell is wrong, and how.
  const named = free.find(({ name }) => isUsualName(name, 'vector'));
  return named && { names: [named.name], spread: false };
}

function numericAmong(source: RowSource, columns: Column[]): Column[] {
  return columns.filter((column) => mostly(column, (cell) => numberIn(cell, source.decimalComma) !== undefined));
}

export function noVectors(source: RowSource, columns: Column[]): Error {
  const numeric = numericAmong(source, columns).filter(({ name }) => !isUsualName(name, 'id') && !isIndexName(name));
  const range = numeric.length > 1 ? `${numeric[0].name}..${numeric[numeric.length - 1].name}` : 'FIRST..LAST';
  return invalid(
    source.name,
    `it holds no vectors: none of its columns (${quoteAll(columns.map(({ name }) => name))}) holds lists of numbers, all of one length. ` +
      `If each vector is spread over columns, give --vector-column ${quote(range)}. If it is inside an object, give its path, such as data[0].embedding. ` +
      'To make vectors from its text, give --embed MODEL.',
  );
}

function twoFit(source: RowSource, names: string[]): Error {
  return invalid(source.name, `the columns ${quoteAll(names)} could each be the vectors. Choose with --vector-column.`);
}

function mostly({ cells }: Column, holds: (cell: unknown) => boolean): boolean {
  return cells.length > 0 && cells.filter(holds).length * 2 >= cells.length;
}

function asked(source: RowSource, columns: Column[], request: string): VectorColumns {
  const names = columns.map(({ name }) => name);
  const ends = names.includes(request) ? [request] : request.split('..');
  const [first, last] = ends.map((end) => names.indexOf(pickNamed(source.name, names, end, '--vector-column')));
  if (last === undefined) return { names: [names[first]], spread: false };
  const run = names.slice(Math.min(first, last), Math.max(first, last) + 1);
  return { names: first <= last ? run : run.reverse(), spread: true };
}

/** The columns of lists with the best claim: a usual name, then a telling name, then just lists of one length. */
function listColumns(columns: Column[]): Column[] {
  const glanced = columns.map(({ name, cells }) => ({ name, cells: cells.slice(0, 32) }));
  const lists = glanced.filter(({ cells }) => cells.some((cell) => listLength(cell) > 0));
  const steady = ({ cells }: Column): boolean => {
    const alike = cells.filter((cell) => isPlainlyVector(cell) && listLength(cell) === listLength(cells[0]));
    return alike.length * 2 > cells.length;
  };
  const groups = [
    lists.filter(
      ({ name }) => isUsualName(name, 'vector') || (isVectorName(name) && /embeddings?$|vectors?$/i.test(name)),
    ),
    lists.filter((column) => isVectorName(column.name) && mostly(column, isPlainlyVector)),
    lists.filter((column) => steady(column) && !isUsualName(column.name, 'text')),
  ];
  return groups.find((group) => group.length > 0) ?? [];
}

/** Columns that are numbered (`0, 1, 2` or `dim_1, dim_2`), in the order of their numbers. */
function namedRun(source: RowSource, free: Column[], numeric: Column[]): Column[] {
  const families = new Map<string, { column: Column; number: number }[]>();
  for (const column of free) {
    const match = /(?<!\d)(\d+)\]?$/.exec(column.name);
    if (!match) continue;
    const prefix = column.name.slice(0, match.index).toLowerCase();
    const family = families.get(prefix) ?? [];
    family.push({ column, number: Number(match[1]) });
    families.set(prefix, family);
  }
  const isNumeric = new Set(numeric);
  const runs = [...families.values()]
    .map((family) => family.sort((one, other) => one.number - other.number))
    .filter((family) => family.length > 1 && family.every(({ number }, index) => number === family[0].number + index))
    .filter(
      (family) =>
        family[0].number <= 1 && family.filter(({ column }) => isNumeric.has(column)).length * 2 >= family.length,
    )
    .map((family) => family.map(({ column }) => column))
    .sort((one, other) => other.length - one.length);
  if (runs.length > 1 && runs[1].length * 4 > runs[0].length) {
    throw twoFit(
      source,
      runs.map((run) => `${run[0].name}..${run[run.length - 1].name}`),
    );
  }
  if (runs.length > 0) return runs[0];
  // Other names, such as price and weight, make a table of facts as likely as a vector.
  const letters = numeric.filter(({ name }) => /^[a-z]$/i.test(name));
  return letters.length > 1 ? letters : [];
}

/** With no header, the numbers are the vector. A leading column of whole numbers may be ids. */
function unnamedRun(source: RowSource, columns: Column[], numeric: Column[], options: ReadOptions): Column[] {
  if (numeric.length < 2) return [];
  const run = columns.slice(columns.indexOf(numeric[0]), columns.indexOf(numeric[numeric.length - 1]) + 1);
  if (run[0] !== columns[0] || options.idColumn !== undefined) return run;
  const rows = run[0].cells.map((_, row) => run.map(({ cells }) => String(cells[row])));
  return leadsWithIds(source.name, rows, run[0].name) ? run.slice(1) : run;
}

/** Whether the first of some unnamed columns of numbers holds ids: whole and distinct, where the others have fractions. */
export function leadsWithIds(file: string, rows: string[][], name: string): boolean {
  const isWhole = (cell: string): boolean => /^\s*\d+\s*$/.test(cell);
  const firsts = rows.map((row) => row[0]);
  if (rows.length < 2 || rows[0].length < 3 || !firsts.every(isWhole) || new Set(firsts).size < rows.length)
    return false;
  const fractions = rows.filter((row) => row.slice(1).every((cell) => /[.,e]/i.test(cell)));
  if (fractions.length >= 3 || fractions.length === rows.length) return true;
  if (rows.length < 4 || firsts.some((cell, row) => Number(cell) !== Number(firsts[0]) + row)) return false;
  throw invalid(
    file,
    `its first column counts up, and could be the ids or part of the vectors. Give --id-column ${name} or --id-column none.`,
  );
}
