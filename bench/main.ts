import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import type { Metric } from '../dist/index.js';
import { customFiles, type SetFiles, standardFiles } from './data/data-set.js';
import { makeSet } from './data/make-sets.js';
import type { PreparedSet } from './data/prepared-set.js';
import { hardware, pathOf } from './jobs/machine.js';
import { run } from './jobs/run.js';
import { publish, report } from './report/report.js';
import { paperFile } from './results.js';
import { buildHnsw, findEfforts, timeBaselines, timePairs } from './steps/baselines.js';
import { timeBlockSizes, timeOrams } from './steps/orams.js';
import { importSets, reimportSets, timeOurs, timeRivals } from './steps/ours.js';
import { timeUsearch } from './steps/peers.js';
import { type Bench, note, type Step } from './steps/step.js';

const STEPS: Record<string, Step> = {
  import: importSets,
  hnsw: buildHnsw,
  efforts: findEfforts,
  orams: timeOrams,
  'block-sizes': timeBlockSizes,
  baselines: timeBaselines,
  pairs: timePairs,
  usearch: timeUsearch,
  ours: timeOurs,
  rivals: timeRivals,
  report,
};
const STEPS_ON_REQUEST: Record<string, Step> = { reimport: reimportSets, publish };

const USAGE = `npm run bench -- [OPTIONS] [STEP...]

Steps, all of them by default: ${Object.keys(STEPS).join(' ')}
Only on request: ${Object.keys(STEPS_ON_REQUEST).join(' ')}

  --full            whole sets and longer runs, in place of the quick version
  --data DIR        ready sets: NAME.fbin, NAME-query.fbin and perhaps NAME-truth.ivecs
  --sets A,B        which ones, the main set first (sift,glove,fashion)
  --base FILE       a set of your own: fbin, fvecs, ann-benchmarks HDF5 and the like
  --queries FILE    its queries, --truth FILE its true neighbours, --metric l2|cosine|dot
  --work DIR        for indexes, trees, results.json and plots: put it on the disk to be measured
  --vectors N       the most vectors of each set
  --oram-blocks N   the size of the ORAMs that are timed alone
  --hint-bytes N    the baselines' traversal hints (8)
  --seconds N       the length of one timed run`;

const text = { type: 'string' } as const;
const OPTIONS = {
  full: { type: 'boolean' },
  help: { type: 'boolean' },
  ...{ data: text, sets: text, base: text, queries: text, truth: text, metric: text, work: text },
  ...{ vectors: text, 'oram-blocks': text, 'hint-bytes': text, seconds: text },
} as const;

type Flags = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>['values'];

const SIZES = {
  quick: { vectors: 50_000, queries: 300, 'oram-blocks': 50_000, 'hint-bytes': 8, seconds: 0.6 },
  full: { vectors: Number.MAX_SAFE_INTEGER, queries: 1000, 'oram-blocks': 1_000_000, 'hint-bytes': 8, seconds: 1.2 },
};
/** A collection with fewer has no graph. */
const LEAST_VECTORS = 5000;

function numberOf(flags: Flags, name: 'vectors' | 'oram-blocks' | 'hint-bytes' | 'seconds'): number {
  const value = Number(flags[name] ?? SIZES[flags.full ? 'full' : 'quick'][name]);
  if (value > 0 && (name === 'seconds' || Number.isInteger(value))) return value;
  throw new Error(`--${name} takes a positive number, not "${flags[name]}".`);
}

async function chooseFiles(flags: Flags, workDirectory: string): Promise<SetFiles[]> {
  if (flags.base !== undefined) {
    const metric = flags.metric as Metric | undefined;
    if (metric && !['l2', 'cosine', 'dot'].includes(metric)) throw new Error('--metric is l2, cosine or dot.');
    const [queries, truth] = [flags.queries, flags.truth].map((path) => path && pathOf(path));
    return [await customFiles(pathOf(flags.base), { queries, truth, metric })];
  }
  const names = (flags.sets ?? 'sift,glove,fashion').split(',');
  const directory = flags.data === undefined ? join(workDirectory, 'data') : pathOf(flags.data);
  if (flags.data === undefined) for (const name of names) await makeSet(directory, name, numberOf(flags, 'vectors'));
  const files = names.map((name) => standardFiles(directory, name));
  const missing = files.flatMap(({ base, queries }) => [base, queries]).find((path) => !existsSync(path));
  if (missing) throw new Error(`There is no ${missing}. Name the sets that are there with --sets.`);
  return files;
}

async function setUp(flags: Flags): Promise<Bench> {
  const version = flags.full ? 'full' : 'quick';
  const workDirectory = pathOf(flags.work ?? fileURLToPath(new URL(`work/${version}`, import.meta.url)));
  const [seconds, oramBlocks, hintBytes] = [
    numberOf(flags, 'seconds'),
    numberOf(flags, 'oram-blocks'),
    numberOf(flags, 'hint-bytes'),
  ];
  mkdirSync(workDirectory, { recursive: true });
  const results = paperFile(join(workDirectory, 'results.json'));
  const prepare = async (files: SetFiles, mostVectors: number): Promise<PreparedSet> => {
    const set = await run('prepareSet', {
      files,
      directory: join(workDirectory, files.name),
      mostVectors,
      mostQueries: SIZES[version].queries,
    });
    if (set.count < LEAST_VECTORS)
      throw new Error(`${set.name} has ${set.count} vectors. It needs ${LEAST_VECTORS} or more.`);
    const { directory: _, vectorsPath: __, ...description } = set;
    results.save('sets', set.name, description);
    return set;
  };
  const files = await chooseFiles(flags, workDirectory);
  const sets: PreparedSet[] = [];
  for (const each of files) sets.push(await prepare(each, numberOf(flags, 'vectors')));
  const [main, ...others] = sets;
  const tenth = await prepare(
    { ...files[0], name: `${main.name}-tenth` },
    Math.max(LEAST_VECTORS, Math.round(main.count / 10)),
  );
  for (const [key, value] of Object.entries({ hardware: hardware(), main: main.name, tenth: tenth.name }))
    results.save('run', key, value);
  return { main, others, tenth, results, workDirectory, seconds, oramBlocks, hintBytes };
}

async function main(): Promise<void> {
  const { values: flags, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (flags.help) return console.log(USAGE);
  const steps = { ...STEPS, ...STEPS_ON_REQUEST };
  const unknown = positionals.find((name) => !Object.hasOwn(steps, name));
  if (unknown) throw new Error(`There is no step named "${unknown}".\n\n${USAGE}`);
  const bench = await setUp(flags);
  for (const name of positionals.length > 0 ? positionals : Object.keys(STEPS)) {
    note(`== ${name}`);
    await steps[name](bench);
  }
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
