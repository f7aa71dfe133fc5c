import type { Command } from 'commander';
import { hasCode } from '../../errors.js';
import type { Backend, CollectionInfo } from '../../index.js';
import {
  type Administration,
  type AdministrationFlags,
  addTarget,
  administer,
  collectionsOf,
  targetOf,
} from '../administration.js';
import { visitEach } from '../each-collection.js';
import { addExamples } from '../options/arguments.js';
import { printJson, printLine, say, warn } from '../output/output.js';
import { planFacts } from '../output/plan-output.js';
import { type Fact, printFacts } from '../output/table.js';
import { formatCount } from '../output/units.js';
import { rememberedModel } from '../text/remembered-model.js';

interface Flags extends AdministrationFlags {
  count: boolean;
}

export function addInfoCommand(program: Command): void {
  const command = program
    .command('info')
    .description("show a collection's size, settings, costs and back end")
    .option('--no-count', 'leave out the number of records, the only part that loads the collection')
    .option('--json', 'print one line for each collection')
    .action(() => showInfo(command, command.opts()));
  addTarget(command, { usage: '[collection]', description: 'the collection (default: all)' });
  addExamples(command, 'onyx info ./data notes', 'onyx info --url http://127.0.0.1:6333 notes --json');
}

async function showInfo(command: Command, flags: Flags): Promise<void> {
  const target = targetOf(command);
  await administer(target, flags, async (administration) => {
    const names = await collectionsOf(target, administration);
    if (names.length === 0) say('There are no collections. "onyx import" makes one.');
    await visitEach(
      names,
      (name) => describe(administration, name, flags),
      async ({ info, count }, name) => {
        if (!flags.json && name !== names[0]) await printLine('');
        await (flags.json ? printJson({ ...info, count }) : printFacts(factsOf(info, count)));
      },
    );
  });
}

/** Counting may have to load the trees, and the sizes are most wanted when the disk has no room for that. */
async function describe(
  administration: Administration,
  name: string,
  flags: Flags,
): Promise<{ info: CollectionInfo; count?: number }> {
  try {
    const count = flags.count ? await administration.count(name) : undefined;
    return { count, info: await administration.info(name) };
  } catch (error) {
    if (!hasCode(error, 'IO')) throw error;
    const info = await administration.info(name);
    warn(`The records of "${name}" could not be counted. ${error.message}`);
    return { info };
  }
}

function factsOf(info: CollectionInfo, count: number | undefined): Fact[] {
  const { dimensions, metric, maxRecordBytes, filterFields } = info.settings;
  const model = rememberedModel(info.settings)?.model;
  const properties = { ...info.settings.properties };
  if (model) delete properties.embedding;
  const { index, vectorType, recordLayout, textIndex, sparseVectors = {} } = info.settings;
  const sparse = Object.entries(sparseVectors).map(([name, { idf }]) => (idf ? `${name}:idf` : name));
  const fields = Object.entries(filterFields).map(([field, type]) => `${field}:${type}`);
  const facts: Fact[] = [
    ['collection', info.name],
    ['records', count === undefined ? '' : formatCount(count)],
    ['vectors', `${dimensions} dimensions of ${vectorType}, metric ${metric}`],
    ['model', model ?? ''],
    ['index', index ?? ''],
    ['record size', `up to ${formatCount(maxRecordBytes)} B of id, text and metadata, ${recordLayout}`],
    ['filter fields', fields.join(', ') || 'none'],
    ['words', typeof textIndex === 'object' ? `${textIndex.language}, in ${textIndex.fields?.join(', ')}` : ''],
    ['sparse vectors', sparse.join(', ')],
    ['auto filter', describeAutoFilter(info)],
    ['properties', Object.keys(properties).length > 0 ? JSON.stringify(properties) : ''],
    ...planFacts(info),
    ['background', info.background ? `${info.background.task}, ${info.background.done}% done` : ''],
    ['back end', describeBackend(info.backend)],
  ];
  return facts.filter(([, value]) => value !== '');
}

function describeAutoFilter({ settings: { autoFilter } }: CollectionInfo): string {
  if (typeof autoFilter === 'object') return `all metadata, with the long strings of ${autoFilter.text.join(', ')}`;
  return autoFilter ? 'all metadata' : '';
}

function describeBackend({ kernels, io, direct, alignmentBytes }: Backend): string {
  return `${kernels} kernels, I/O by ${io}, ${direct ? `O_DIRECT at ${alignmentBytes} B` : 'through the page cache'}`;
}
