import type { StoredRecord } from '../../database/api/types.js';
import { quote } from '../../errors.js';
import { shortFloat } from '../../short-float.js';
import { invalid } from '../problems.js';

export const csvHeader = 'id,vector,text,metadata\r\n';

/**
 * A spreadsheet runs a cell that begins like a formula, quoted or not, unless an apostrophe comes first. Text that already
 * has apostrophes there gets one more, or else `-5` and `'-5` would come out the same.
 */
const needsGuard = /^'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;

export function jsonLine({ id, vector, text, metadata, sparse }: StoredRecord): string {
  const rest = JSON.stringify({ text, metadata, sparse }).slice(1);
  return `{"id":${JSON.stringify(id)},"vector":${vectorJson(vector)}${rest === '}' ? '' : ','}${rest}\n`;
}

/** A table has four columns, so sparse vectors go into the metadata, from where an import takes them again. */
export function metadataCell({ id, metadata, sparse }: StoredRecord): string | undefined {
  if (!sparse) return metadata && JSON.stringify(metadata);
  if (metadata?.sparse === undefined) return JSON.stringify({ ...metadata, sparse });
  throw invalid(
    `Record ${quote(id)}`,
    'it has both sparse vectors and the metadata key "sparse". Export as JSON Lines.',
  );
}

/** `onGuard` is called for each cell that gets an apostrophe in front. */
export function csvLine(record: StoredRecord, onGuard: () => void): string {
  const { id, vector, text } = record;
  if (text?.isWellFormed() === false) {
    throw invalid(
      `Record ${quote(id)}`,
      "its text has half of a surrogate pair, which CSV's UTF-8 cannot hold. Export as JSON Lines.",
    );
  }
  const cells = [id, vectorJson(vector), text, metadataCell(record)];
  return `${cells.map((cell) => (cell === undefined ? '' : csvCell(cell, onGuard))).join(',')}\r\n`;
}

function csvCell(text: string, onGuard: () => void): string {
  const guard = needsGuard.test(text) ? "'" : '';
  if (guard) onGuard();
  return `"${guard}${text.replaceAll('"', '""')}"`;
}

export function isGuarded(cell: string): boolean {
  return cell.startsWith("'") && needsGuard.test(cell);
}

function vectorJson(vector: Float32Array): string {
  const numbers = Array.from(vector, shortFloat);
  // JSON.stringify drops the sign of zero.
  if (!numbers.some((number) => Object.is(number, -0))) return JSON.stringify(numbers);
  return `[${numbers.map((number) => (Object.is(number, -0) ? '-0.0' : number)).join(',')}]`;
}
