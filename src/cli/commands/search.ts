import { type Command, Option } from 'commander';
import {
  type Effort,
  type Filter,
  type Hit,
  OnyxError,
  type QueryHit,
  type SearchOptions,
  type Signals,
  type Vector,
} from '../../index.js';
import { UsageError } from '../failure.js';
import { interrupted } from '../interrupt.js';
import { addExamples, parseCount, parseJsonObject, parseVector } from '../options/arguments.js';
import { addFileOptions, type FileFlags, withVectors } from '../options/file.js';
import type { OpenFlags } from '../options/open.js';
import { addEffortOptions, effortOf } from '../options/settings.js';
import { printJson, printLine, say } from '../output/output.js';
import { showStep } from '../output/progress.js';
import { printHits, toJson } from '../output/record-output.js';
import { addReach, type Place, type Reachable, reachOf } from '../reach.js';
import { RecallMeter } from '../recall-meter.js';
import { isForWordsAlone } from '../text/words-alone.js';

interface Flags extends OpenFlags, FileFlags, Partial<Effort> {
  vector?: number[];
  queries?: string;
  like?: string;
  text?: string;
  /** False under `--no-embed`. */
  embed?: string | false;
  k: number;
  filter?: Filter;
  withVector?: boolean;
  truth?: string;
  json?: boolean;
}

type Session = (work: (collection: Reachable) => Promise<void>) => Promise<void>;

export function addSearchCommand(program: Command): void {
  const command = program
    .command('search')
    .description('find the records nearest to a vector, or that have some words')
    .argument('<dir>', 'the database directory')
    .argument('<collection>', 'the collection')
    .addOption(new Option('--vector <numbers>', 'one query').argParser(parseVector).conflicts(['queries', 'like']))
    .addOption(
      new Option('--queries <file>', 'a file of queries, in any format; "-" for standard input').conflicts('like'),
    )
    .option('--like <id>', "a stored record's neighbours, without itself")
    .addOption(
      new Option('--text <words>', "words to find; --vector, or else the collection's model, counts too").conflicts([
        'queries',
        'like',
      ]),
    )
    .addOption(new Option('--embed <model>', "where the collection's model is, if it has moved").conflicts('vector'))
    .option('--no-embed', 'search by the words alone, and load no model')
    .option('-k, --k <n>', 'how many hits', parseCount, 10)
    .option('--filter <json>', 'only records that match', parseJsonObject)
    .option('--with-vector', "print the hits' vectors too")
    .option('--truth <file>', "the queries' true neighbours, such as an ivecs file: prints recall and latency")
    .option('--json', 'print one line for each query: an array of hits');
  addReach(addFileOptions(addEffortOptions(command.optionsGroup("Effort (default: the collection's):"))), search);
  addExamples(
    command,
    `onyx search ./data notes --vector '[0.1, -0.2, 0.3]' -k 5`,
    `onyx search ./data notes --text 'ERR_CONN_RESET after upgrade'`,
    `onyx search ./data notes --like note-17 --filter '{"user": "ann"}'`,
    'onyx search ./data sift --queries query.fbin --truth truth.ivecs',
  );
}

async function search(place: Place, name: string, _rest: string[], flags: Flags): Promise<void> {
  const { vector, like, queries, text } = flags;
  if ((vector ?? like ?? queries ?? text) === undefined) {
    throw new UsageError('Say what to search for, with --vector, --queries or --like, or with --text.');
  }
  if (flags.truth !== undefined && queries === undefined) throw new UsageError('--truth goes with --queries.');
  if (flags.embed !== undefined && text === undefined) throw new UsageError('--embed and --no-embed go with --text.');
  const reach = await reachOf(place, flags);
  const session: Session = (work) => reach(async (database) => work(await database.collection(name)));
  if (queries !== undefined) return searchFile(session, queries, flags);
  await session(async (collection) => {
    const options = searchOptionsOf(flags);
    if (text !== undefined)
      return printAnswer(await collection.query({ ...(await signalsOf(collection, text, flags)), ...options }), flags);
    const hits = vector
      ? await collection.search(vector, options)
      : await searchLike(collection, like as string, options);
    await printAnswer(hits, flags);
  });
}

/** The words; and their vector, if the collection has a model and the caller has brought none. */
async function signalsOf(collection: Reachable, text: string, { vector, embed }: Flags): Promise<Signals> {
  if (vector || embed === false) return { vector, text };
  const model = await (await import('../text/model.js')).modelOf(collection, embed);
  if (!model) return { text };
  const { textIndex } = (await collection.info()).settings;
  return { vector: (await model.embed([text]))[0], text: textIndex ? text : undefined };
}

function searchOptionsOf(flags: Flags): SearchOptions & { k: number } {
  return { k: flags.k, filter: flags.filter, withVector: flags.withVector, ...effortOf(flags) };
}

async function searchLike(collection: Reachable, id: string, options: SearchOptions & { k: number }): Promise<Hit[]> {
  const { settings } = await collection.info();
  if (isForWordsAlone(settings)) {
    throw new OnyxError('INVALID_ARGUMENT', `"${collection.name}" has no vectors to compare. Search it with --text.`);
  }
  const [record] = await collection.get([id]);
  // The search runs even if there is no such record: stopping here would show the host that the id does not exist.
  const vector: Vector = record?.vector ?? new Float32Array(settings.dimensions).fill(1);
  const filter = { $and: [{ $id: { $ne: id } }, ...(options.filter ? [options.filter] : [])] };
  const hits = await collection.search(vector, { ...options, filter });
  if (record) return hits;
  throw new OnyxError('NOT_FOUND', `"${collection.name}" has no record with the id "${id}". Check the id.`);
}

async function searchFile(session: Session, path: string, flags: Flags): Promise<void> {
  const options = searchOptionsOf(flags);
  await withVectors([path], { ...flags, purpose: 'queries' }, async (reader) => {
    const { rows } = reader.description;
    const meter = flags.truth === undefined ? undefined : await RecallMeter.open(flags.truth, flags.k, rows);
    await session(async (collection) => {
      let done = 0;
      for await (const query of reader.records()) {
        interrupted.throwIfAborted();
        const startedAt = performance.now();
        const hits = await collection.search(query.vector, options);
        meter?.add(hits, performance.now() - startedAt);
        if (!meter && !flags.json) await printLine(`${done > 0 ? '\n' : ''}query ${done}`);
        if (!meter || flags.json) await printAnswer(hits, flags);
        done++;
        // Where answers scroll by, they are the progress.
        if (!process.stdout.isTTY || (meter && !flags.json)) showStep('Searching', done, rows);
      }
    });
    // With --json, standard output holds arrays of hits and nothing else.
    if (meter) await (flags.json ? say : printLine)(meter.summary());
  });
}

async function printAnswer(hits: (Hit | QueryHit)[], { json }: Flags): Promise<void> {
  if (json) await printJson(hits.map(toJson));
  else if (hits.length > 0) await printHits(hits);
  else say('No records match.');
}
