import { printable, printLine, styled } from './output.js';

export interface Column {
  title: string;
  align?: 'right';
  /** Whether cells may be cut to fit a terminal. */
  cut?: boolean;
}

const gap = '  ';
const leastCutWidth = 12;

/** Keeps a line of a message to `length` characters. It lines up with nothing, so display widths do not matter. */
export function shorten(text: string, length: number): string {
  const characters = Array.from(text);
  return characters.length <= length ? text : `${characters.slice(0, length - 1).join('')}…`;
}

/** Narrows the widest columns that may be cut until the table fits the terminal. A pipe gets everything. */
function fitTerminal(columns: (Column & { width: number })[]): void {
  const available = process.stdout.isTTY ? process.stdout.columns : 0;
  if (!available) return;
  const elastic = columns.filter(({ cut }) => cut).sort((left, right) => left.width - right.width);
  let room = columns.reduce((left, { width, cut }) => left - (cut ? 0 : width) - gap.length, available);
  for (const [index, column] of elastic.entries()) {
    column.width = Math.min(column.width, Math.max(leastCutWidth, Math.floor(room / (elastic.length - index))));
    room -= column.width;
  }
}

/** Prints aligned columns, leaving out those that are empty in every row. Cells may hold stored text. */
export async function printTable(columns: Column[], rows: string[][]): Promise<void> {
  const { pad, cutToWidth, widthOf } = await import('./display-width.js');
  const cells = rows.map((row) => row.map(printable));
  const shown = columns
    .map((column, index) => ({
      ...column,
      index,
      width: cells.reduce((widest, row) => Math.max(widest, widthOf(row[index])), column.title.length),
    }))
    .filter(({ index }) => cells.some((row) => row[index] !== ''));
  fitTerminal(shown);
  const layOut = (row: string[]): string =>
    shown
      .map(({ index, width, align }) => pad(cutToWidth(row[index], width), width, align))
      .join(gap)
      .trimEnd();
  const heading = styled('bold', layOut(columns.map(({ title }) => title)), process.stdout);
  await printLine([heading, ...cells.map(layOut)].join('\n'));
}

export type Fact = [name: string, value: string];

/** Prints names and values in two columns. Values may hold stored text. */
export async function printFacts(facts: Fact[]): Promise<void> {
  const width = Math.max(...facts.map(([name]) => name.length));
  const lines = facts.map(
    ([name, value]) => `${styled('bold', name.padEnd(width), process.stdout)}  ${printable(value)}`,
  );
  await printLine(lines.join('\n'));
}
