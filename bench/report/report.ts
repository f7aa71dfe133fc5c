import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Results } from '../results.js';
import { note, type Step } from '../steps/step.js';
import { renderSvg } from './chart.js';
import { allTables, project, publishTables } from './page.js';
import { PLOTS } from './plots.js';
import { TABLES } from './tables.js';

function writePlots(results: Results, directory: string): void {
  mkdirSync(directory, { recursive: true });
  for (const [name, plot] of Object.entries(PLOTS))
    writeFileSync(join(directory, `${name}.svg`), renderSvg(plot(results)));
}

/** Prints the ratios, and writes every table and plot beside the results. */
export const report: Step = async ({ results: file, workDirectory }) => {
  const results = file.read();
  writeFileSync(join(workDirectory, 'report.md'), allTables(TABLES, results));
  writePlots(results, join(workDirectory, 'plots'));
  console.log(TABLES.ratios(results));
  note(`results.json, report.md and plots/ are in ${workDirectory}`);
};

/** Makes these the project's figures: the results, the plots, and their marked tables in docs/. */
export const publish: Step = async ({ results: file }) => {
  publishTables(['performance.md', 'paper-experiments.md'], TABLES, file);
  writePlots(file.read(), join(project, 'docs', 'images'));
};
