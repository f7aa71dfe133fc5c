import { isDeepStrictEqual } from 'node:util';
import type { Description, Graph, Survey } from '../formats/index.js';
import { type CollectionSettings, limits, OnyxError, type Settings } from '../index.js';
import { UsageError } from './failure.js';
import { flagNameOf, type GivenSettings, keptPathsOf } from './options/settings.js';
import { say, warn } from './output/output.js';
import { formatCount } from './output/units.js';
import { keepingModel } from './text/remembered-model.js';

/** Room for a row number and nothing else. */
const bareRecordBytes = 32;
const usualDegree = 32;
const usualPackedBytes = 65_536;

/** The settings for a new collection: what the flags give, and the rest from the files. */
export function newSettings(
  given: GivenSettings,
  description: Description,
  survey: Survey | undefined,
  graph: Graph | undefined,
): CollectionSettings {
  for (const field of Object.keys(given.filterFields ?? {})) {
    if (!description.columns.metadata.some((column) => field === column || field.startsWith(`${column}.`))) {
      warn(`The filter field "${field}" is not among the metadata of the first rows. Check its spelling.`);
    }
  }
  if (graph && given.index === 'cells') throw new UsageError('--graph needs --index graph. Leave one of them out.');
  if (survey) checkFit(given, survey);
  return {
    ...given,
    dimensions: description.dimensions,
    metric: given.metric ?? description.metric ?? 'cosine',
    maxRecordBytes:
      given.maxRecordBytes ??
      (given.recordLayout === 'packed' ? packedLimit(survey) : chooseRecordBytes(description, survey)),
    index: graph ? 'graph' : given.index,
    degree: given.degree ?? (graph && Math.max(graph.degree, usualDegree)),
  };
}

function checkFit({ maxRecordBytes = limits.maxRecordBytes, capacity }: GivenSettings, survey: Survey): void {
  if (survey.largestRecordBytes > maxRecordBytes) {
    const remedy =
      maxRecordBytes < limits.maxRecordBytes ? 'Raise --max-record-bytes, or leave it out' : 'Split its text';
    const sizes = `${formatCount(survey.largestRecordBytes)} bytes, and the limit is ${formatCount(maxRecordBytes)}`;
    throw new OnyxError('TOO_LARGE', `The largest record's id, text and metadata take ${sizes}. ${remedy}.`);
  }
  if (capacity !== undefined && survey.rows > capacity) {
    const counts = `There are ${formatCount(survey.rows)} records, and --capacity is ${formatCount(capacity)}.`;
    throw new OnyxError('FULL', `${counts} Raise it, or leave it out to let the collection grow.`);
  }
}

/** Under `packed` it is only a limit, which costs nothing. */
function packedLimit(survey: Survey | undefined): number | undefined {
  return (survey?.largestRecordBytes ?? 0) > usualPackedBytes ? limits.maxRecordBytes : undefined;
}

/** Every record is padded to this size, which the host sees. A power of two tells it little about the largest one. */
function chooseRecordBytes({ bare }: Description, survey: Survey | undefined): number | undefined {
  const largest = survey?.largestRecordBytes ?? 0;
  if (bare && largest <= bareRecordBytes) {
    say(
      `These are bare vectors, so maxRecordBytes is ${bareRecordBytes}: room for an id. --max-record-bytes gives more.`,
    );
    return bareRecordBytes;
  }
  if (survey === undefined) {
    say('A pipe cannot be read twice to size its records, so they get the default. --max-record-bytes sets another.');
    return undefined;
  }
  const bytes = 2 ** Math.ceil(Math.log2(Math.max(largest, 2 * bareRecordBytes)));
  say(
    `maxRecordBytes is ${bytes}, the largest record rounded up. That makes it public; --max-record-bytes sets another.`,
  );
  if (bytes >= 2048)
    say('Every record is padded to that. For text of uneven length, --record-layout packed is far smaller.');
  return bytes;
}

/** Whether a setting already says all that the flags ask of it. */
function isPartOf(given: unknown, stored: unknown): boolean {
  return given === undefined || isDeepStrictEqual(Object.assign({}, stored, given), stored);
}

/** Refuses files or flags that disagree with the collection that is already there: an import changes no setting. */
export function checkAgreement(
  name: string,
  settings: Settings,
  given: GivenSettings,
  description?: Description,
): void {
  const refuse = (message: string): never => {
    throw new OnyxError('INVALID_ARGUMENT', message);
  };
  if (description && description.dimensions !== settings.dimensions) {
    const sizes = `${description.dimensions} dimensions, but "${name}" has ${settings.dimensions}`;
    refuse(`The vectors in ${description.files[0]} have ${sizes}. Import them into another collection.`);
  }
  const {
    metric = settings.metric,
    filterFields = {},
    textIndex,
    sparseVectors,
    autoFilter,
    properties,
    ...others
  } = given;
  if (metric !== settings.metric) {
    refuse(`"${name}" uses the metric ${settings.metric}, which cannot change. Import into another collection.`);
  }
  const differing = Object.entries(others)
    .filter(([setting, value]) => !isDeepStrictEqual(value, settings[setting as keyof Settings]))
    .map(([setting]) => setting);
  if (Object.entries(filterFields).some(([field, type]) => settings.filterFields[field] !== type)) {
    differing.push('filterFields');
  }
  const isKept = (path: string): boolean => keptPathsOf(settings.autoFilter).includes(path);
  if (autoFilter && !(settings.autoFilter && keptPathsOf(autoFilter).every(isKept))) differing.push('autoFilter');
  if (properties && !isDeepStrictEqual(keepingModel(properties, settings), settings.properties))
    differing.push('properties');
  if (!isPartOf(textIndex, settings.textIndex)) differing.push('textIndex');
  if (!isPartOf(sparseVectors, settings.sparseVectors)) differing.push('sparseVectors');
  if (differing.length > 0) {
    const flags = differing.map((setting) => `--${flagNameOf(setting)}`).join(' and ');
    refuse(`"${name}" exists, with another ${flags}. Change that with "onyx configure" first, or leave it out.`);
  }
}
