import { type Command, InvalidArgumentError } from 'commander';
import { type Effort, OnyxError, type SettingChanges, type Settings } from '../../index.js';
import { type AdministrationFlags, addTarget, administer, targetOf } from '../administration.js';
import { UsageError } from '../failure.js';
import { addExamples, collect } from '../options/arguments.js';
import {
  addEffortOptions,
  addSettingOptions,
  effortOf,
  flagNameOf,
  keptPathsOf,
  type SettingFlags,
  settingsOf,
} from '../options/settings.js';
import { printable, printJson, printLine } from '../output/output.js';
import { keepingModel, rememberedModel } from '../text/remembered-model.js';

type Setting = keyof SettingChanges;

interface Flags extends AdministrationFlags, SettingFlags, Partial<Effort> {
  dropFilterField?: string[];
  reset?: Setting[];
}

const resettable: Setting[] = [
  'index',
  'vectorType',
  'recordLayout',
  'maxRecordBytes',
  'maxTags',
  'textIndex',
  'sparseVectors',
  'autoFilter',
  'capacity',
  'memory',
  'hintBytes',
  'pruningHintBytes',
  'degree',
  'properties',
  'effort',
];

export function addConfigureCommand(program: Command): void {
  const command = program
    .command('configure')
    .summary("change a collection's settings")
    .description("Change a collection's settings. Those that you do not name stay as they are.")
    .action(() => configure(command, command.opts()));
  addEffortOptions(addSettingOptions(command))
    .option('--drop-filter-field <name>', 'stop filtering on a field; its metadata stays', collect)
    .option('--reset <setting>', 'return a setting, such as memory or effort, to its default', parseReset)
    .option('--json', 'print the new settings as JSON');
  addTarget(command, { usage: '<collection>', description: 'the collection' });
  addExamples(
    command,
    'onyx configure ./data notes --filter-field created:datetime --max-record-bytes 8192',
    'onyx configure --url http://127.0.0.1:6333 notes --reset memory',
  );
}

function parseReset(text: string, earlier: Setting[] = []): Setting[] {
  const setting = resettable.find((candidate) => text === candidate || text === flagNameOf(candidate));
  if (setting === undefined) throw new InvalidArgumentError(`Give one of ${resettable.map(flagNameOf).join(', ')}.`);
  return [...earlier, setting];
}

async function configure(command: Command, flags: Flags): Promise<void> {
  const target = targetOf(command);
  const name = target.operand;
  if (name === undefined) throw new UsageError('Name the collection to configure.');
  if (
    Object.keys({ ...settingsOf(flags), ...effortOf(flags) }).length === 0 &&
    !flags.reset &&
    !flags.dropFilterField
  ) {
    throw new UsageError('Name a setting to change. "onyx configure --help" lists them, and "onyx info" shows them.');
  }
  await administer(target, flags, async (administration) => {
    const changes = changesOf(flags, (await administration.info(name)).settings);
    await administration.configure(name, changes);
    const changed = Object.keys(changes).map(flagNameOf).join(', ');
    if (flags.json) await printJson((await administration.info(name)).settings);
    else await printLine(`Changed ${changed} of "${printable(name)}".`);
  });
}

/** The library replaces each setting whole, where the flags name only what changes. */
function changesOf(flags: Flags, current: Settings): SettingChanges {
  const changes: SettingChanges = Object.fromEntries((flags.reset ?? []).map((setting) => [setting, null]));
  Object.assign(changes, settingsOf(flags));
  for (const name of ['textIndex', 'sparseVectors'] as const) {
    if (!changes[name] || flags.reset?.includes(name)) continue;
    Object.assign(changes, { [name]: Object.assign({}, current[name], changes[name]) });
  }
  if (changes.properties !== undefined && rememberedModel(current))
    changes.properties = keepingModel(changes.properties ?? {}, current);
  const effort = effortOf(flags);
  if (Object.keys(effort).length > 0)
    changes.effort = { ...(changes.effort === null ? {} : current.effort), ...effort };
  if (changes.autoFilter && !flags.reset?.includes('autoFilter'))
    changes.autoFilter = { text: [...keptPathsOf(current.autoFilter), ...keptPathsOf(changes.autoFilter)] };
  if (flags.filterField || flags.dropFilterField) {
    const kept = { ...current.filterFields };
    for (const field of flags.dropFilterField ?? []) {
      if (!Object.hasOwn(current.filterFields, field)) {
        throw new OnyxError('NOT_FOUND', `"${field}" is not a filter field. "onyx info" lists them.`);
      }
      delete kept[field];
    }
    changes.filterFields = { ...kept, ...flags.filterField };
  }
  return changes;
}
