import type { StoredRecord } from '../../database/api/types.js';
import { shortFloat } from '../../short-float.js';

export const csvHeader = 'id,vector,text,metadata\r\n';

export function jsonLine({ id, vector, text, metadata }: StoredRecord): string {
  const rest = JSON.stringify({ text, metadata }).slice(1);
  return `{"id":${JSON.stringify(id)},"vector":${vectorJson(vector)}${rest === '}' ? '' : ','}${rest}\n`;
}

export function csvLine({ id, vector, text, metadata }: StoredRecord): string {
  const cells = [id, vectorJson(vector), text, metadata && JSON.stringify(metadata)];
  return `${cells.map((cell) => (cell === undefined ? '' : csvCell(cell))).join(',')}\r\n`;
}

/** A spreadsheet runs a cell that begins like a formula, quoted or not, unless an apostrophe comes first. */
function csvCell(text: string): string {
  const inert = /^[\t\r\n]|^\s*[=+\-@＝＋－＠]/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

function vectorJson(vector: Float32Array): string {
  const numbers = Array.from(vector, shortFloat);
  // JSON.stringify drops the sign of zero.
  if (!numbers.some((number) => Object.is(number, -0))) return JSON.stringify(numbers);
  return `[${numbers.map((number) => (Object.is(number, -0) ? '-0.0' : number)).join(',')}]`;
}
