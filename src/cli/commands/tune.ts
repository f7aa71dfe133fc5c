import { isDeepStrictEqual } from 'node:util';
import type { Command } from 'commander';
import { OnyxError, type TuneResult, type Vector } from '../../index.js';
import { addExamples, parseCount, parseFraction } from '../options/arguments.js';
import { addFileOptions, type FileFlags, withVectors } from '../options/file.js';
import type { OpenFlags } from '../options/open.js';
import { printJson, say } from '../output/output.js';
import { formatEffort } from '../output/plan-output.js';
import { showProgress } from '../output/progress.js';
import { printTable } from '../output/table.js';
import { addReach, type Place, withReached } from '../reach.js';

interface Flags extends OpenFlags, FileFlags {
  recall: number;
  k: number;
  queries?: string;
  json?: boolean;
}

/** Enough to measure recall to about a point. Each one more costs a share of an exact scan. */
const mostQueries = 1000;
const barWidth = 30;

export function addTuneCommand(program: Command): void {
  const command = program
    .command('tune')
    .summary('find and store the cheapest effort that reaches a recall')
    .description(
      'Measure recall against exact answers, and store the cheapest effort that reaches the target. The host sees ' +
        'that effort, and so learns roughly how hard the data is to search.',
    )
    .argument('<dir>', 'the database directory')
    .argument('<collection>', 'the collection')
    .option('--recall <share>', 'the share of the true neighbours to find', parseFraction, 0.95)
    .option('-k, --k <n>', 'how many hits a search asks for', parseCount, 10)
    .option('--queries <file>', `typical queries, the first ${mostQueries} (default: stored vectors)`)
    .option('--json', 'print the result as JSON');
  addExamples(addReach(addFileOptions(command), tune), 'onyx tune ./data notes --recall 0.95');
}

async function tune(place: Place, name: string, _rest: string[], flags: Flags): Promise<void> {
  const { recall, k } = flags;
  const queries = flags.queries === undefined ? undefined : await readQueries(flags.queries, flags);
  const result = await withReached(place, name, flags, (collection) =>
    collection.tune({ recall, k, queries, onProgress: showProgress }),
  );
  if (flags.json) await printJson(result);
  if (result.curve.length === 0) return say('A small collection is searched exactly, so there is nothing to tune.');
  if (!flags.json) await printCurve(result, k);
  const outcome = `recall@${k} ${result.recall.toFixed(3)} with ${formatEffort(result.effort)}`;
  if (!result.reached) {
    const remedy = 'Ask for less, or raise --hint-bytes with "onyx configure".';
    throw new OnyxError(
      'INVALID_ARGUMENT',
      `The best was ${outcome}, short of ${recall}. Nothing was stored. ${remedy}`,
    );
  }
  say(`Searches now reach ${outcome}.`);
}

function readQueries(path: string, flags: Flags): Promise<Vector[]> {
  return withVectors([path], { ...flags, purpose: 'queries' }, async (reader) => {
    const queries: Vector[] = [];
    for await (const { vector } of reader.records()) if (queries.push(vector) === mostQueries) break;
    return queries;
  });
}

function printCurve({ curve, effort: chosen, reached }: TuneResult, k: number): Promise<void> {
  const parts = chosen.scan === undefined ? (['candidates', 'rerank', 'beam'] as const) : (['scan', 'rerank'] as const);
  const numbers = [...parts, `recall@${k}`].map((title) => ({ title, align: 'right' as const }));
  const rows = curve
    .toSorted(
      (left, right) => left.effort.candidates - right.effort.candidates || left.effort.rerank - right.effort.rerank,
    )
    .map(({ effort, recall }) => [
      ...parts.map((part) => String(effort[part])),
      recall.toFixed(3),
      '█'.repeat(Math.round(recall * barWidth)),
      reached && isDeepStrictEqual(effort, chosen) ? 'chosen' : '',
    ]);
  return printTable([...numbers, { title: '' }, { title: '' }], rows);
}
