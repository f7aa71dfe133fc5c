import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { type AuditResult, type AuditTiming, OnyxError } from '../../index.js';
import { checkDestination } from '../destination.js';
import { reasonOf } from '../failure.js';
import { interrupted } from '../interrupt.js';
import { addExamples } from '../options/arguments.js';
import { addOpenOptions, type OpenFlags } from '../options/open.js';
import { printJson, printLine, say } from '../output/output.js';
import { showProgress } from '../output/progress.js';
import { printTable } from '../output/table.js';
import { formatRounded } from '../output/units.js';
import { formatShare, timingCaption, timingCells, timingTitles, verdictOf } from '../report/wording.js';
import { withCollection } from '../session.js';

interface Flags extends OpenFlags {
  output: string;
  json?: boolean;
}

export function addAuditCommand(program: Command): void {
  const command = program
    .command('audit')
    .summary('test what the host sees of searches, and draw it')
    .description(
      "Search a scratch copy of some of the collection's vectors, test the disk trace for leaks, and write a page " +
        'that sets it beside the trace of an ordinary store. The collection is only read. Exits with 1 on a leak. ' +
        'With --timing paced it also tests what the times of requests show, which takes two minutes.',
    )
    .argument('<dir>', 'the database directory')
    .argument('<collection>', 'the collection')
    .option('-o, --output <file>', 'the HTML page to write', 'onyx-audit.html')
    .option('--json', 'print the result as JSON')
    .action(audit);
  addExamples(
    addOpenOptions(command),
    'onyx audit ./data notes',
    'onyx audit ./data notes --timing paced',
    'onyx audit ./data notes --output report.html --json',
  );
}

async function audit(directory: string, name: string, flags: Flags): Promise<void> {
  checkDestination(flags.output, directory, flags);
  const result = await withCollection(directory, name, flags, (collection) =>
    collection.audit({ onProgress: showProgress, signal: interrupted }),
  );
  await (flags.json ? printJson(result) : printVerdict(result));
  const { renderPage } = await import('../report/page.js');
  await writeFile(flags.output, renderPage(name, result), { mode: 0o600 }).catch((cause) => {
    const remedy = 'Name another file with --output.';
    throw new OnyxError('IO', `Cannot write ${flags.output}: ${reasonOf(cause)}. ${remedy}`, { cause });
  });
  say(`Wrote ${flags.output}.`);
  if (!result.passed) process.exitCode = 1;
}

async function printTiming(timing: AuditTiming): Promise<void> {
  await printLine(`\n${timingCaption(timing)}\n`);
  await printTable(
    timingTitles.map((title, column) => (column === 0 ? { title } : { title, align: 'right' })),
    timing.pairs.map(timingCells),
  );
}

async function printVerdict(result: AuditResult): Promise<void> {
  const { queries, chance, onyx, plain } = result.observer;
  await printTable(
    [
      { title: 'result' },
      { title: 'check' },
      { title: 'found', align: 'right' },
      { title: 'limit', align: 'right' },
      { title: '' },
    ],
    result.checks.map(({ passed, claim, statistic, limit, measure }) => [
      passed ? 'ok' : 'FAILED',
      claim,
      formatRounded(statistic),
      formatRounded(limit),
      measure,
    ]),
  );
  if (result.timing) await printTiming(result.timing);
  else await printLine('\nThe times of requests were not tested. Add --timing paced for that.');
  await printLine(
    `\nAn observer named the right one of ${queries} queries ${formatShare(plain)} of the time on a plain store, ` +
      `and ${formatShare(onyx)} on Onyx. Chance is ${formatShare(chance)}.\n${verdictOf(result)}`,
  );
}
