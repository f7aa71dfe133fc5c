// How the manifest holds a layout. docs/format.md lists the fields.
import { hasCode, OnyxError } from '../../errors.js';
import { exactPlan } from '../../search/exact/kind.js';
import { INDEXES } from '../../search/indexes.js';
import { isCount, type ManifestEntry, newerVersion } from '../../vault/manifest/manifest.js';
import type { EntryDraft, Geometry } from '../../vault/snapshot.js';
import { limits } from '../api/limits.js';
import { type Layout, type LayoutChoice, layoutOf, PAGE_SIZES, type Pages } from './layout.js';
import { checkSettings, type Settings } from './settings.js';

interface Description
  extends Pick<
    LayoutChoice,
    'capacity' | 'written' | 'trainedAt' | 'occupied' | 'pages' | 'trees' | 'plannedFieldBytes'
  > {
  settings: Omit<Settings, 'properties'>;
  /** Null in a small collection. */
  index: unknown;
}

/** The parts of a manifest entry that follow from a layout. */
export function describe(layout: Layout): Omit<EntryDraft, 'id' | 'name' | 'key'> {
  const { capacity, written, trainedAt, occupied, pages, trees, plannedFieldBytes } = layout;
  const { properties, ...settings } = layout.settings;
  const description: Description = {
    settings,
    capacity,
    written,
    trainedAt,
    occupied,
    index: layout.index.description,
    pages,
    trees,
    plannedFieldBytes,
  };
  return { properties: JSON.stringify(properties), description, ...layout.geometry };
}

function isWithin(value: number, most: number): boolean {
  return isCount(value) && value >= 1 && value <= most;
}

function arePagesSound(pages: Pages | undefined): boolean {
  if (!pages) return false;
  const { bytes, capacity, count, used, tailBytes, plannedTailBytes, longestTail } = pages;
  return (
    [capacity, used, tailBytes, plannedTailBytes, longestTail].every(isCount) &&
    isWithin(count, 2 ** 31 - 1) &&
    PAGE_SIZES.includes(bytes)
  );
}

/**
 * The manifest is authentic, so settings that this release would refuse are those of a later one. A new setting, index,
 * language or limit therefore needs no new version of the format, and nobody is told to restore a backup over it.
 */
function storedSettings(stored: Settings): Settings {
  try {
    return checkSettings(stored);
  } catch {
    throw newerVersion('has a setting of a later release');
  }
}

function parseLayout(entry: ManifestEntry): Layout | undefined {
  const { capacity, written, trainedAt, occupied, pages, trees, plannedFieldBytes, ...description } =
    entry.description as Description;
  const { slots } = entry;
  const settings = storedSettings({ ...description.settings, properties: JSON.parse(entry.properties) });
  if (![written, trainedAt, occupied, plannedFieldBytes ?? 0].every(isCount)) return undefined;
  if (!isWithin(capacity, limits.capacity) || !isWithin(slots, 2 ** 31 - 1)) return undefined;
  const isPacked = settings.recordLayout === 'packed';
  if (isPacked ? !arePagesSound(pages) : pages !== undefined) return undefined;
  if (trees !== undefined && !/^[0-9a-f]{16}-[0-9a-f]{16}$/.test(trees)) return undefined;
  const index = description.index
    ? INDEXES[settings.index].restore(settings, slots, description.index)
    : exactPlan(settings);
  if (!index) return undefined;
  const layout = layoutOf({
    settings,
    capacity,
    slots,
    index,
    written,
    trainedAt,
    occupied,
    pages,
    trees,
    plannedFieldBytes,
  });
  const shapeOf = ({ preamble, columns, arrays }: Geometry): string => JSON.stringify([preamble, columns, arrays]);
  return shapeOf(layout.geometry) === shapeOf(entry) ? layout : undefined;
}

export function storedLayout(entry: ManifestEntry): Layout {
  let cause: unknown;
  try {
    const layout = parseLayout(entry);
    if (layout) return layout;
  } catch (error) {
    if (hasCode(error, 'UNSUPPORTED_VERSION')) throw error;
    cause = error;
  }
  throw new OnyxError('CORRUPT', `The manifest's description of collection ${entry.id} is unsound. Restore a backup.`, {
    cause,
  });
}
