/** Three significant digits. What was not measured is NaN all the way here. */
export function figure(value: number | undefined): string {
  if (value === undefined || !Number.isFinite(value)) return '–';
  return value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
}

export function times(ratio: number): string {
  return `${figure(ratio)}×`;
}

export function effortText(effort: object): string {
  return Object.entries(effort)
    .map(([name, value]) => `${name} ${value}`)
    .join(', ');
}

export function table(headings: string[], rows: (string | number | undefined)[][]): string {
  if (rows.length === 0) return 'Not measured.';
  const isText = (column: number): boolean => rows.some((row) => typeof row[column] === 'string');
  const rule = headings.map((_, column) => (isText(column) ? '---' : '--:'));
  const cells = rows.map((row) => row.map((cell) => (typeof cell === 'string' ? cell : figure(cell))));
  return [headings, rule, ...cells].map((row) => `| ${row.join(' | ')} |`).join('\n');
}
