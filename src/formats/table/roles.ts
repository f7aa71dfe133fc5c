/**
 * Chooses the columns of ids and of text. A flag decides first, then a usual name, then what the cells look like. A choice
 * by looks is only a guess, so it is noted, and made only if just one column fits.
 */
import { quote } from '../../errors.js';
import type { Notes } from '../notes.js';
import { invalid, quoteAll } from '../problems.js';
import type { ReadOptions } from '../types.js';
import { isIndexName, isKeyName, isUsualName, isVectorName, pickNamed } from './names.js';
import type { Column, RowSource } from './rows.js';
import { isPlainlyVector, numberIn } from './vector-cell.js';

/** The parts that the columns beside the vector play. All those not named here become metadata. */
export interface Roles {
  id: string | undefined;
  guessedId: boolean;
  text: string | undefined;
  dropped: string[];
}

export function chooseRoles(source: RowSource, columns: Column[], rows: number, options: ReadOptions): Roles {
  const roles: Roles = { id: undefined, guessedId: false, text: undefined, dropped: [] };
  const names = columns.map(({ name }) => name);
  const { idColumn, textColumn, purpose } = options;
  if (idColumn !== undefined && idColumn !== 'none') roles.id = pickNamed(source.name, names, idColumn, '--id-column');
  if (textColumn !== undefined && textColumn !== 'none')
    roles.text = pickNamed(source.name, names, textColumn, '--text-column');
  const free = (): Column[] =>
    columns.filter(({ name }) => name !== roles.id && name !== roles.text && !roles.dropped.includes(name));
  const seeking = (flag: string | undefined): boolean => flag === undefined && purpose !== 'queries';

  if (seeking(idColumn)) roles.id = byName(source, free(), 'id', source.notes);
  if (seeking(textColumn)) roles.text = byName(source, free(), 'text', source.notes);
  // Row numbers say nothing, and would collide between files.
  for (const column of free().filter(({ name }) => isIndexName(name))) {
    if (
      !column.cells.every((cell, row) => /^\d+$/.test(String(cell)) && (roles.id !== undefined || Number(cell) === row))
    )
      continue;
    roles.dropped.push(column.name);
    source.notes.add('Left out an unnamed column of row numbers.');
  }
  if (seeking(textColumn)) roles.text ??= onlyOne(free().filter(isProse), 'text', source.notes);
  if (seeking(idColumn) && roles.id === undefined) {
    roles.id = onlyOne(likelyIds(source, free(), rows), 'id', source.notes);
    roles.guessedId = roles.id !== undefined;
  }
  return roles;
}

/** For a table whose text is to be embedded. It must have text, and the vectors that it may have are left out. */
export function chooseTextRoles(source: RowSource, columns: Column[], rows: number, options: ReadOptions): Roles {
  const vectors = columns.filter(
    ({ name, cells }) => name !== options.textColumn && isVectorName(name) && isPlainlyVector(cells[0]),
  );
  for (const { name } of vectors) source.notes.add(`Left out the vectors in column ${quote(name)}.`);
  const others = columns.filter((column) => !vectors.includes(column));
  const roles = chooseRoles(source, others, rows, options);
  const isWords = ({ name, cells }: Column): boolean =>
    name !== roles.id && cells.some((cell) => typeof cell === 'string' && /\p{L}\s+\p{L}|\p{Lo}/u.test(cell));
  const worded = others.filter(isWords);
  const text = roles.text ?? (worded.length === 1 ? worded[0].name : undefined);
  if (text !== undefined) return { ...roles, text, dropped: [...roles.dropped, ...vectors.map(({ name }) => name)] };
  const names = quoteAll(others.map(({ name }) => name));
  throw invalid(source.name, `it is not plain which of its columns (${names}) holds the text. Give --text-column.`);
}

function byName(source: RowSource, columns: Column[], role: 'id' | 'text', notes: Notes): string | undefined {
  const fitting = columns
    .filter(
      ({ name, cells }) =>
        isUsualName(name, role) && cells.every((cell) => typeof cell !== 'object' || cell instanceof Uint8Array),
    )
    .map(({ name }) => name);
  if (fitting.length <= 1) return fitting[0];
  const exact = fitting.filter((name) => name.toLowerCase() === role);
  const cause = `columns ${quoteAll(fitting)} could each be the ${role}`;
  if (exact.length !== 1) throw invalid(source.name, `the ${cause}. Choose with --${role}-column.`);
  notes.add(`The ${cause}. Took ${quote(exact[0])}; --${role}-column chooses another.`);
  return exact[0];
}

/** Takes a column that only looks the part. If several do, none is taken, and all stay metadata. */
function onlyOne(columns: Column[], role: 'id' | 'text', notes: Notes): string | undefined {
  const names = columns.map(({ name }) => name);
  const which = isIndexName(names[0]) ? 'the unnamed index' : `column ${quote(names[0])}`;
  if (names.length === 1) notes.add(`Took ${which} for the ${role}; --${role}-column none keeps it as metadata.`);
  if (names.length > 1)
    notes.add(
      `The columns ${quoteAll(names)} could each be the ${role}, and stay metadata. Choose with --${role}-column.`,
    );
  return names.length === 1 ? names[0] : undefined;
}

function isProse({ name, cells }: Column): boolean {
  if (cells.length === 0 || isUsualName(name, 'metadata')) return false;
  if (!cells.every((cell) => typeof cell === 'string')) return false;
  const sentences = cells.filter((cell) => cell.length >= 30 && !/^[[{]/.test(cell) && /\s|[^\p{ASCII}]/u.test(cell));
  return sentences.length * 2 > cells.length;
}

function likelyIds(source: RowSource, columns: Column[], rows: number): Column[] {
  const isKey = (cell: unknown): boolean =>
    typeof cell === 'string' || typeof cell === 'bigint' || Number.isSafeInteger(cell);
  const distinct = columns.filter(
    ({ cells }) => cells.length === rows && cells.every(isKey) && new Set(cells).size === rows,
  );
  if (source.headerless) return distinct.filter(({ name }) => name === 'column1' || name === 'label');
  const isLabel = (cell: unknown): boolean =>
    typeof cell === 'string' &&
    numberIn(cell, true) === undefined &&
    !/\s|^[[{]|^\d+[-/.]\d+[-/.]\d|^(true|false)$/i.test(cell);
  const groups = [
    distinct.filter(({ name }) => isKeyName(name)),
    distinct.filter(({ name }) => isIndexName(name)),
    distinct.filter(({ cells }) => rows > 1 && cells.every(isLabel)),
  ];
  return groups.find((group) => group.length > 0) ?? [];
}
