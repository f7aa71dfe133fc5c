// Puts tables into a page of docs/, between the marks `<!-- table: NAME -->` and `<!-- end -->`.
import { copyFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Keyed, ResultFile } from '../result-file.js';

type Tables<Results> = Record<string, (results: Results) => string>;

export const project = fileURLToPath(new URL('../..', import.meta.url));

export function allTables<Results>(tables: Tables<Results>, results: Results): string {
  return Object.entries(tables)
    .map(([name, table]) => `## ${name}\n\n${table(results)}\n`)
    .join('\n');
}

/**
 * Makes these the project's figures: it rewrites their marked places in some pages, and keeps the results in
 * bench/results. Other marks belong to the other benchmark, and stay.
 */
export function publishTables<Sections>(
  pages: string[],
  tables: Tables<Keyed<Sections>>,
  file: ResultFile<Sections>,
): void {
  if (!existsSync(file.path)) throw new Error(`There is no ${file.path} to publish.`);
  const results = file.read();
  const marked = /(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)/gs;
  const fill = (old: string, start: string, name: string, end: string): string =>
    name in tables ? `${start}${tables[name](results)}\n${end}` : old;
  for (const page of pages) {
    const path = join(project, 'docs', page);
    writeFileSync(path, readFileSync(path, 'utf8').replace(marked, fill));
  }
  copyFileSync(file.path, join(project, 'bench', 'results', basename(file.path)));
}
