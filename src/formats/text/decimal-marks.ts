/**
 * `1.200` is twelve hundred in Germany and a little over one in England, and `1,200` is the reverse. Such a cell says
 * nothing alone. A cell such as `0,5` or `2.75` does, since no thousands are grouped so.
 */
import { hasDecimalCommas } from '../table/vector-cell.js';

/** Which decimal marks some cells show beyond doubt. */
export interface Marks {
  point: boolean;
  comma: boolean;
}

const grouped = { '.': /^\s*-?[1-9]\d{0,2}\.\d{3}\s*$/, ',': /^\s*-?[1-9]\d{0,2},\d{3}\s*$/ };
const withPoint = /^\s*[-+−]?(\d*|\d{1,3}(,\d{3})+)\.\d+(e[-+]?\d+)?\s*$/i;
const withComma = /^\s*[-+−]?(\d*|\d{1,3}(\.\d{3})+),\d+(e[-+]?\d+)?\s*$/i;

/** Whether a cell would also be a whole number in which `mark` sets off the thousands. */
export function mayGroupThousands(cell: string, mark: '.' | ','): boolean {
  return grouped[mark].test(cell);
}

export function marksIn(cells: unknown[]): Marks {
  const texts = cells.filter((cell) => typeof cell === 'string');
  return {
    point: texts.some((cell) => withPoint.test(cell) && !mayGroupThousands(cell, '.')),
    comma: texts.some((cell) => (withComma.test(cell) ? !mayGroupThousands(cell, ',') : hasDecimalCommas(cell))),
  };
}

/** Whether the points in a file may set off thousands. Semicolons are what spreadsheets write where commas are decimal. */
export function pointsAreInDoubt({ point, comma }: Marks, delimiter: string | undefined): boolean {
  if (delimiter === ',') return comma && !point;
  return comma || (delimiter === ';' && !point);
}
