import { numberIn } from '../table/vector-cell.js';
import type { ImportFormat } from '../types.js';
import { isFence } from './lines.js';

/** Tells JSON, word vectors and CSV apart by the first lines. */
export function detectText(head: string, named: ImportFormat | undefined): ImportFormat {
  const lines = head
    .split(/\r\n|\n|\r/, 200)
    .map((line) => line.trim())
    .filter((line) => line !== '' && !isFence(line) && !line.startsWith('//'));
  const [first = ''] = lines;
  const start = lines.slice(0, 3).join('').slice(0, 200);
  if (/^(\[\s*)?\{\s*["}]|^\[\s*\]$/.test(start) && !isWordVector(first)) return 'json';
  // A bracket is also one of GloVe's words, and may open a table's first cell.
  const opensList =
    /^\[[[\s]*[-.\d]/.test(start) && (start.startsWith('[[') || !isWordVector(first) || first.endsWith(']'));
  if (opensList && (start.startsWith('[[') || (named !== 'csv' && named !== 'tsv'))) return 'json';
  const hasTableHeader = /[,;\t|]/.test(first) && /(^|[,;\t|"])(vector|embedding)s?($|[,;\t|"])/i.test(first);
  if (!hasTableHeader && lines.filter(isWordVector).length * 2 >= Math.max(1, lines.length)) return 'text';
  return named === 'json' || named === 'jsonl' ? 'json' : 'csv';
}

/** Numbers set apart by spaces alone, perhaps after a word. */
function isWordVector(line: string): boolean {
  const [word, ...rest] = line.split(/[ \t]+/, 64);
  if (rest.length === 0 || !/\S +\S/.test(line) || /[,;|]"?-?\d*\.\d+$|.[,;]$|\[[-.\d]|\t.*\t/.test(word)) return false;
  return !/\t.*\t/.test(line) && rest.slice(0, 62).every((token) => numberIn(token, true) !== undefined);
}
