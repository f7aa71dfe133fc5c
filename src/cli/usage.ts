/**
 * Checks that apply to every command, made before it runs. They catch a wrong call while it can still exit with 2 and
 * name the flag, and they speak up where a flag would otherwise be ignored.
 */

import { isDeepStrictEqual } from 'node:util';
import type { Command, Option } from 'commander';
import { limits, plan } from '../index.js';
import { checkAsUsage, UsageError } from './failure.js';
import { warn } from './output/output.js';

/** What the library takes for the flags of these names, whatever the collection. */
const ranges: Record<string, [least: number, most: number]> = {
  k: [1, limits.k],
  candidates: [1, limits.effort],
  rerank: [1, limits.effort],
  beam: [1, limits.effort],
  scan: [1, limits.scan],
  largestRecordBytes: [1, limits.maxRecordBytes],
  dimensions: [1, limits.dimensions],
  maxRecordBytes: [1, limits.maxRecordBytes],
  maxTags: [1, limits.maxTags],
  capacity: [1, limits.capacity],
  chunkSize: [50, 100_000],
  degree: [2, limits.degree],
};

export function addUsageChecks(command: Command): void {
  for (const option of command.options) if (option.required) watchRepeats(command, option);
  command.hook('preAction', () => {
    checkArguments(command);
    checkRanges(command);
    checkSettings(command);
    checkDeletion(command);
    warnOfUnusedFileFlags(command);
  });
}

/** A flag that is given twice keeps only its last value, unless its parser gathers them. */
function watchRepeats(command: Command, option: Option): void {
  let earlier: unknown;
  command.on(`option:${option.name()}`, (text: string) => {
    const value = command.getOptionValue(option.attributeName());
    const isLost = earlier !== undefined && !isDeepStrictEqual(value, earlier);
    earlier = value;
    if (!isLost || !isDeepStrictEqual(value, option.parseArg ? option.parseArg(text, undefined) : text)) return;
    // Dropping one of two filters would show, or delete, records that the caller had ruled out.
    if (option.name() === 'filter') throw new UsageError('Give --filter once. {"$and": [A, B]} joins two filters.');
    warn(`${option.long} was given more than once, and only the last counts.`);
  });
}

/** An empty argument is most often a shell variable that was not set. */
function checkArguments({ args, registeredArguments }: Command): void {
  const position = args.indexOf('');
  if (position >= 0 && registeredArguments.length > 0) throw new UsageError(`Argument ${position + 1} is empty.`);
}

function checkRanges(command: Command): void {
  for (const option of command.options) {
    const value = command.getOptionValue(option.attributeName());
    const [least, most] = ranges[option.attributeName()] ?? [];
    if (value < least || value > most) throw new UsageError(`${option.long} is ${value}. Give ${least} to ${most}.`);
  }
}

/** The library checks these in `plan` as it would in a collection. */
function checkSettings(command: Command): void {
  const { filterField: filterFields, properties, index, vectorType, recordLayout } = command.opts();
  const settings = { filterFields, properties, index, vectorType, recordLayout };
  if (Object.values(settings).every((value) => value === undefined)) return;
  checkAsUsage(() => plan({ count: 1, dimensions: 1, ...settings }));
}

function checkDeletion(command: Command): void {
  if (!['delete', 'erase'].includes(command.name()) || !isDeepStrictEqual(command.opts().filter, {})) return;
  throw new UsageError(`--filter is empty. To delete every record, give '{"$id": {"$exists": true}}'.`);
}

function warnOfUnusedFileFlags(command: Command): void {
  const { options } = command;
  if (command.opts().queries !== undefined || !options.some(({ long }) => long === '--queries')) return;
  const unused = options.find(
    (option) =>
      option.helpGroupHeading === 'Reading files:' && command.getOptionValueSource(option.attributeName()) === 'cli',
  );
  if (unused) warn(`${unused.long} says how to read the file of --queries. There is none, so it is ignored.`);
}
