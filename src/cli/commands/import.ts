import { statSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { hasCode } from '../../errors.js';
import type { Description, Graph, VectorReader } from '../../formats/index.js';
import { type CollectionSettings, OnyxError, plan } from '../../index.js';
import { UsageError } from '../failure.js';
import { checkAgreement, newSettings } from '../import-settings.js';
import { interrupted } from '../interrupt.js';
import { addExamples, parseCount } from '../options/arguments.js';
import { addFileOptions, withVectors } from '../options/file.js';
import { addSettingOptions, type GivenSettings, metricOption, settingsOf } from '../options/settings.js';
import { printable, printJson, printLine, say, warn } from '../output/output.js';
import { showProgress, showStep } from '../output/progress.js';
import { shorten } from '../output/table.js';
import { counted, formatDuration } from '../output/units.js';
import { addReach, type Place, type Reachable, type ReachableDatabase, reachOf } from '../reach.js';
import { withSparseVectors } from '../sparse-column.js';
import type { TextFlags } from '../text/import-text.js';

interface Flags extends TextFlags {
  graph?: string;
}

interface Job {
  name: string;
  given: GivenSettings;
  reader: VectorReader;
  graph: Graph | undefined;
}

/** A new collection, checked as far as it can be before anything is created. */
interface Design {
  settings: CollectionSettings;
  rows: number | undefined;
}

export function addImportCommand(program: Command): void {
  const command = program
    .command('import')
    .summary('add records from files, creating the database and the collection if need be')
    .description(
      'Add records from files, all or none, creating the database and the collection if need be. It reads Parquet, ' +
        'NumPy, HDF5, CSV, JSON, JSON Lines, GloVe, word2vec, fvecs, fbin and their kin, gzipped or not. ' +
        'A folder of Markdown and text files is cut into chunks that are found by their words, and with --embed by ' +
        'their meaning too. A later run writes only what has changed.',
    )
    .argument('<dir>', 'the database directory')
    .argument('<collection>', 'the collection')
    .argument('[files...]', 'the files or folders; "-" or none for standard input')
    .option('--graph <file>', 'a graph that DiskANN built over these vectors, which skips the build')
    .option('--json', 'print the result as JSON')
    .optionsGroup('Text with no vectors:')
    .addOption(
      new Option('--embed <model>', 'a sentence model: its name on the hub, or a folder').conflicts([
        'graph',
        'vectorColumn',
        'labels',
      ]),
    )
    .option('--no-embed', 'read the files as documents or tables of text, to be searched by words alone')
    .option(
      '--chunk-size <n>',
      "the most characters in a chunk (default: 1000, and a table's rows stay whole)",
      parseCount,
    )
    .option('--base <dir>', 'name files relative to this folder, so that it can move (default: absolute paths)')
    .option('--all', 'embed and write what has not changed too, which hides how much has');
  command.optionsGroup('Settings of a new collection:').addOption(metricOption());
  addReach(addFileOptions(addSettingOptions(command)), importFiles);
  addExamples(
    command,
    'onyx import ./data notes notes.parquet --filter-field user:keyword',
    'onyx import ./data images part-*.npy --metric l2 --memory 512MB',
    'onyx import ./data documents ~/documents',
    'onyx import ./data notes ~/notes --embed Xenova/all-MiniLM-L6-v2',
    'embed.py | onyx import ./data notes - --max-record-bytes 2048',
  );
}

async function importFiles(place: Place, name: string, files: string[], flags: Flags): Promise<void> {
  const paths = files.length > 0 ? files : ['-'];
  if (flags.embed !== undefined || (flags.format === undefined && paths.some(isFolder))) {
    return (await import('../text/import-text.js')).importText(place, name, paths, flags);
  }
  if ((flags.chunkSize ?? flags.base ?? flags.all) !== undefined) {
    throw new UsageError('--chunk-size, --base and --all go with a folder, --embed or --no-embed.');
  }
  const reach = await reachOf(place, flags);
  const startedAt = performance.now();
  let isOpen = false;
  const imported = await withVectors(paths, flags, async (reader) => {
    isOpen = true;
    describe(reader.description);
    const { readGraph } = await import('../../formats/index.js');
    const graph = flags.graph === undefined ? undefined : await readGraph(flags.graph);
    const job = { name, given: settingsOf(flags), reader, graph };
    // A database that exists is opened first, so that a wrong key is told before the files are read through.
    let exists = false;
    try {
      return await reach((database) => {
        exists = true;
        return importInto(database, job);
      });
    } catch (error) {
      if (exists || !hasCode(error, 'NOT_FOUND')) throw error;
    }
    const design = await designCollection(job);
    return reach((database) => createAndFill(database, job, design), true);
  }).catch(async (error) => {
    throw isOpen ? error : await explainDocument(error, paths);
  });
  const elapsed = performance.now() - startedAt;
  if (flags.json) await printJson({ collection: name, imported, seconds: Math.round(elapsed) / 1000 });
  else
    await printLine(`Imported ${counted(imported, 'record')} into "${printable(name)}" in ${formatDuration(elapsed)}.`);
}

/** A folder can only be text, so it needs no flag to say that. */
function isFolder(path: string): boolean {
  return path !== '-' && (statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false);
}

/** A document that is named by itself is first taken for a file of vectors, which may have the same extension. */
async function explainDocument(error: unknown, paths: string[]): Promise<unknown> {
  const { isDocument } = await import('../../formats/prose/folder.js');
  if (!hasCode(error, 'INVALID_ARGUMENT') || !paths.every(isDocument)) return error;
  const remedy = 'To import it as a document, name its folder, or add --no-embed or --embed MODEL.';
  return new OnyxError('INVALID_ARGUMENT', `${(error as OnyxError).message} ${remedy}`);
}

function describe({ files, format, variant, rows, dimensions, columns, bare }: Description): void {
  const source = files.length === 1 ? files[0] : counted(files.length, 'file');
  say(
    `${source}: ${variant ?? format}, ${rows === undefined ? 'vectors' : counted(rows, 'row')} of ${counted(dimensions, 'dimension')}.`,
  );
  const parts = [columns.id === undefined ? 'ids are numbered in order' : `ids from "${columns.id}"`];
  if (columns.vector !== undefined) parts.push(`vectors from "${columns.vector}"`);
  if (columns.text !== undefined) parts.push(`text from "${columns.text}"`);
  if (columns.metadata.length > 0) parts.push(`metadata from ${shorten(columns.metadata.join(', '), 200)}`);
  say(bare && columns.vector === undefined ? 'Ids are numbered in order.' : `Columns: ${parts.join('; ')}.`);
}

async function importInto(database: ReachableDatabase, job: Job): Promise<number> {
  if (!(await database.listCollections()).includes(job.name)) {
    return createAndFill(database, job, await designCollection(job));
  }
  const collection = await database.collection(job.name);
  const { settings } = await collection.info();
  checkAgreement(job.name, settings, job.given, job.reader.description);
  say(`Adding to "${job.name}": metric ${settings.metric}. A record replaces any that has its id.`);
  return fill(collection, job, job.reader.description.rows);
}

async function designCollection({ name, given, reader, graph }: Job): Promise<Design> {
  const { description } = reader;
  // Settings that cannot work are refused before the files are read through, and again once the rows are counted.
  plan({
    ...given,
    dimensions: description.dimensions,
    count: Math.min(description.rows ?? 0, given.capacity ?? Infinity),
  });
  const onProgress = (rows: number, total: number | undefined): void => showStep('Checking', rows, total);
  const survey = description.rereadable ? await reader.survey({ onProgress, signal: interrupted }) : undefined;
  for (const note of survey?.notes ?? []) say(`note: ${note}`);
  const rows = survey?.rows ?? description.rows;
  if (graph && rows !== undefined && graph.nodes !== rows) {
    const counts = `The graph has ${counted(graph.nodes, 'node')}, but there are ${counted(rows, 'record')}.`;
    throw new OnyxError('INVALID_ARGUMENT', `${counts} Give the vectors that it was built over.`);
  }
  const settings = newSettings(given, description, survey, graph);
  plan({ ...settings, count: rows ?? 0 });
  const origin = (given.metric ?? description.metric) ? '' : ' (the default; --metric sets another)';
  say(
    `Creating "${name}"${rows === undefined ? '' : ` for ${counted(rows, 'record')}`}: metric ${settings.metric}${origin}.`,
  );
  return { settings, rows };
}

async function createAndFill(database: ReachableDatabase, job: Job, { settings, rows }: Design): Promise<number> {
  const collection = await database.createCollection(job.name, settings);
  try {
    return await fill(collection, job, rows);
  } catch (error) {
    await database.dropCollection(job.name).catch(() => {
      warn(`The new collection "${job.name}" could not be removed again. "onyx info" shows what it holds.`);
    });
    throw error;
  }
}

async function fill(collection: Reachable, { reader, graph }: Job, count: number | undefined): Promise<number> {
  const { sparseVectors } = (await collection.info()).settings;
  const records = sparseVectors ? withSparseVectors(reader.records()) : reader.records();
  return collection.import(records, { count, graph, onProgress: showProgress, signal: interrupted });
}
