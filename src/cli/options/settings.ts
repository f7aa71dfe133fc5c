import { type Command, InvalidArgumentError, Option } from 'commander';
import type {
  CollectionSettings,
  Effort,
  FieldType,
  IndexName,
  Metadata,
  Metric,
  RecordLayout,
  TextIndexSettings,
  TextLanguage,
  VectorType,
} from '../../index.js';
import { collect, parseCount, parseJsonObject, parseSize } from './arguments.js';

const fieldTypes: readonly FieldType[] = ['keyword', 'tags', 'number', 'boolean', 'datetime'];
const metrics: readonly Metric[] = ['cosine', 'l2', 'dot'];

/** What `addSettingOptions` and `metricOption` parse to. */
export interface SettingFlags {
  metric?: Metric;
  index?: IndexName;
  vectorType?: VectorType;
  recordLayout?: RecordLayout;
  filterField?: Record<string, FieldType>;
  textIndex?: boolean;
  textLanguage?: TextLanguage;
  textField?: string[];
  sparseVector?: CollectionSettings['sparseVectors'];
  maxRecordBytes?: number;
  maxTags?: number;
  autoFilter?: boolean;
  autoFilterText?: string[];
  capacity?: number;
  memory?: number;
  hintBytes?: number;
  pruningHintBytes?: number;
  degree?: number;
  properties?: Metadata;
}

export type GivenSettings = Omit<CollectionSettings, 'dimensions'>;

/** Gathers repeated `NAME:TYPE` flags. The last colon divides them, so a name may hold colons. */
export function parseFilterField(text: string, earlier: Record<string, FieldType> = {}): Record<string, FieldType> {
  const colon = text.lastIndexOf(':');
  const type = fieldTypes.find((candidate) => candidate === text.slice(colon + 1));
  if (colon < 1 || type === undefined) {
    throw new InvalidArgumentError(`Give NAME:TYPE, such as user:keyword. The types are ${fieldTypes.join(', ')}.`);
  }
  return { ...earlier, [text.slice(0, colon)]: type };
}

/** Gathers repeated `NAME` and `NAME:idf` flags. */
function parseSparseVector(text: string, earlier: SettingFlags['sparseVector']): SettingFlags['sparseVector'] {
  return { ...earlier, [text.replace(/:idf$/, '')]: { idf: text.endsWith(':idf') } };
}

/** A language or a field asks for the index too. */
function textIndexOf({ textIndex, textLanguage, textField }: SettingFlags): TextIndexSettings | undefined {
  if (!textIndex && textLanguage === undefined && textField === undefined) return undefined;
  return withoutUndefined({ language: textLanguage, fields: textField });
}

export function metricOption(): Option {
  return new Option('--metric <metric>', 'how distance is measured (default: cosine)').choices(metrics);
}

/** Adds the flags that choose how a collection is stored. */
export function addStorageOptions(command: Command): Command {
  return command
    .option('--index <index>', 'the index of a large collection, such as cells or graph')
    .option('--vector-type <type>', 'how vectors are stored, such as float32, float16 or int8')
    .option('--record-layout <layout>', 'padded, or packed, which is far smaller for uneven text');
}

/** Adds a flag for each setting that can change after a collection is made. */
export function addSettingOptions(command: Command): Command {
  return addStorageOptions(command)
    .option(
      '--filter-field <name:type>',
      `a field to filter on; repeatable (${fieldTypes.join(', ')})`,
      parseFilterField,
    )
    .option('--text-index', 'index the words of the text, for "onyx search --text"')
    .option('--text-language <language>', "the text index's language, such as german or none (default: english)")
    .option(
      '--text-field <name>',
      'a metadata field to index in place of the text, which is $text; repeatable',
      collect,
    )
    .option('--sparse-vector <name[:idf]>', 'a sparse vector that records may have; repeatable', parseSparseVector)
    .option('--auto-filter', 'filter on any metadata, declared or not')
    .option('--auto-filter-text <path>', 'the same, and keep long strings here for $contains; repeatable', collect)
    .option('--max-record-bytes <size>', 'the most for an id, text and metadata together', parseSize)
    .option('--max-tags <n>', 'the most values in one tags field', parseCount)
    .option('--capacity <n>', 'a fixed number of records, which hides growth', parseCount)
    .option('--memory <size>', 'memory to use while serving, such as 512MB', parseSize)
    .option('--hint-bytes <n>', "each vector's hint, held in memory", parseCount)
    .option('--pruning-hint-bytes <n>', "each vector's pruning hint, on disk; picks the graph", parseCount)
    .option('--degree <n>', 'edges of each node; picks the graph', parseCount)
    .option('--properties <json>', 'a small JSON object of your own, kept encrypted', parseJsonObject);
}

export function addEffortOptions(command: Command): Command {
  return command
    .option('--scan <n>', 'hints to score, under the cells index', parseCount)
    .option('--candidates <n>', 'graph nodes to read; under cells, it scales --scan and --rerank', parseCount)
    .option('--rerank <n>', 'full vectors to read', parseCount)
    .option('--beam <n>', 'graph nodes to read in one round', parseCount);
}

/** Only the settings that were given. */
export function settingsOf(flags: SettingFlags): GivenSettings {
  const { metric, maxRecordBytes, maxTags, capacity, memory, hintBytes, pruningHintBytes, degree, properties } = flags;
  const sizes = { maxRecordBytes, maxTags, capacity, memory, hintBytes, pruningHintBytes, degree };
  const storage = { index: flags.index, vectorType: flags.vectorType, recordLayout: flags.recordLayout };
  const terms = { textIndex: textIndexOf(flags), sparseVectors: flags.sparseVector };
  const autoFilter = flags.autoFilterText ? { text: flags.autoFilterText } : flags.autoFilter;
  return withoutUndefined({
    metric,
    ...storage,
    ...terms,
    filterFields: flags.filterField,
    autoFilter,
    properties,
    ...sizes,
  });
}

/** The paths whose long strings an `autoFilter` keeps. */
export function keptPathsOf(autoFilter: GivenSettings['autoFilter'] | null): readonly string[] {
  return typeof autoFilter === 'object' && autoFilter !== null ? autoFilter.text : [];
}

/** Only the parts of the effort that were given. */
export function effortOf({ candidates, rerank, beam, scan }: Partial<Effort>): Partial<Effort> {
  return withoutUndefined({ candidates, rerank, beam, scan });
}

/** The flag for a setting: `maxRecordBytes` is `max-record-bytes`. */
export function flagNameOf(setting: string): string {
  if (setting === 'sparseVectors') return 'sparse-vector';
  return setting === 'filterFields'
    ? 'filter-field'
    : setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

function withoutUndefined<Values extends object>(values: Values): Values {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Values;
}
