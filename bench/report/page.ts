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

/** Makes these the project's figures: it rewrites the page's marked tables, and keeps the results in bench/results. */
export function publishTables<Sections>(
  page: string,
  tables: Tables<Keyed<Sections>>,
  file: ResultFile<Sections>,
): void {
  if (!existsSync(file.path)) throw new Error(`There is no ${file.path} to publish.`);
  const [path, results] = [join(project, 'docs', page), file.read()];
  const marked = /(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)/gs;
  writeFileSync(
    path,
    readFileSync(path, 'utf8').replace(marked, (_, start, name, end) => `${start}${tables[name](results)}\n${end}`),
  );
  copyFileSync(file.path, join(project, 'bench', 'results', basename(file.path)));
}
