/** `onyx import` for text that has no vectors. A model makes them; with none, the text is searched by its words alone. */

import { hasCode } from '../../errors.js';
import { OnyxError, plan, recordBytes, type Settings } from '../../index.js';
import { checkAgreement } from '../import-settings.js';
import type { OpenFlags } from '../options/open.js';
import { type SettingFlags, settingsOf } from '../options/settings.js';
import { printable, printJson, printLine, say, warn } from '../output/output.js';
import { shorten } from '../output/table.js';
import { counted, formatCount, formatDuration } from '../output/units.js';
import { type Place, type ReachableDatabase, reachOf } from '../reach.js';
import { applyChanges, type Changes, type Corpus } from './changes.js';
import { type CorpusFlags, readCorpus } from './corpus.js';
import { loadModel, type Model, modelOf, rememberModel, textSettings } from './model.js';
import { isForWordsAlone } from './words-alone.js';

export interface TextFlags extends OpenFlags, SettingFlags, CorpusFlags {
  all?: boolean;
  json?: boolean;
}

interface Job {
  name: string;
  corpus: Corpus;
  flags: TextFlags;
}

export async function importText(place: Place, name: string, paths: string[], flags: TextFlags): Promise<void> {
  const reach = await reachOf(place, flags);
  const startedAt = performance.now();
  const job = { name, flags, corpus: await readCorpus(paths, flags) };
  let exists = false;
  const changes = await reach((database) => {
    exists = true;
    return importInto(database, job);
  }).catch(async (error) => {
    if (exists || !hasCode(error, 'NOT_FOUND')) throw error;
    // The model comes first, so that a wrong name leaves no database behind.
    const model = await modelForNew(job);
    return reach((database) => createAndFill(database, job, model), true);
  });
  const elapsed = performance.now() - startedAt;
  if (flags.json) return printJson({ collection: name, ...changes, seconds: Math.round(elapsed) / 1000 });
  const rest = `${formatCount(changes.unchanged)} unchanged, ${formatCount(changes.removed)} removed`;
  const imported = counted(changes.imported, 'record');
  await printLine(`Imported ${imported} into "${printable(name)}" in ${formatDuration(elapsed)}; ${rest}.`);
}

function noModel({ name, flags }: Job): OnyxError {
  const remedy = flags.embed === false ? 'Leave out --no-embed' : 'Name the one that made them with --embed';
  const others = 'or import into another collection. Files of vectors are named, as in FOLDER/*.parquet.';
  return new OnyxError('INVALID_ARGUMENT', `"${name}" has vectors, so its text needs a model. ${remedy}, ${others}`);
}

async function importInto(database: ReachableDatabase, job: Job): Promise<Changes> {
  const { name, corpus, flags } = job;
  if (!(await database.listCollections()).includes(name)) return createAndFill(database, job, await modelForNew(job));
  const collection = await database.collection(name);
  const model = flags.embed === false ? undefined : await modelOf(collection, flags.embed);
  const { settings } = await collection.info();
  if (!model && !isForWordsAlone(settings)) throw noModel(job);
  checkAgreement(name, settings, settingsOf(flags));
  checkSizes(corpus, settings);
  if (model) await rememberModel(collection, model);
  return applyChanges(collection, corpus, model?.embed, flags);
}

async function modelForNew({ corpus, flags }: Job): Promise<Model | undefined> {
  if (corpus.passages.size === 0) throw new OnyxError('INVALID_ARGUMENT', 'There is no text to import: all is blank.');
  const model = typeof flags.embed === 'string' ? await loadModel(flags.embed) : undefined;
  // Settings that cannot work are refused before anything is made.
  plan({ ...textSettings(settingsOf(flags), model), count: corpus.passages.size });
  return model;
}

async function createAndFill(
  database: ReachableDatabase,
  { name, corpus, flags }: Job,
  model: Model | undefined,
): Promise<Changes> {
  const collection = await database.createCollection(name, textSettings(settingsOf(flags), model));
  try {
    checkSizes(corpus, (await collection.info()).settings);
    const how = model ? `embedded by ${model.name}` : 'to be searched by words. Searching by meaning takes --embed';
    say(`Creating "${name}" for ${counted(corpus.passages.size, 'record')}, ${how}.`);
    return await applyChanges(collection, corpus, model?.embed, flags);
  } catch (error) {
    await database.dropCollection(name).catch(() => {
      warn(`The new collection "${name}" could not be removed again. "onyx info" shows what it holds.`);
    });
    throw error;
  }
}

/** The import would refuse such a record too, but only after embedding all that comes before it. */
function checkSizes({ passages }: Corpus, { maxRecordBytes }: Settings): void {
  for (const passage of passages.values()) {
    const bytes = recordBytes(passage);
    if (bytes <= maxRecordBytes) continue;
    const sizes = `takes ${formatCount(bytes)} bytes, and the limit is ${formatCount(maxRecordBytes)}`;
    const remedy = 'Split the text with a smaller --chunk-size, or raise --max-record-bytes.';
    throw new OnyxError('TOO_LARGE', `The record "${shorten(passage.id, 200)}" ${sizes}. ${remedy}`);
  }
}
