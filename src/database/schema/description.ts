// How the manifest holds a layout. docs/format.md lists the fields.
import { OnyxError } from '../../errors.js';
import { exactPlan } from '../../search/exact/kind.js';
import { INDEXES } from '../../search/indexes.js';
import { isCount, type ManifestEntry } from '../../vault/manifest.js';
import type { EntryDraft } from '../../vault/snapshot.js';
import { limits } from '../api/limits.js';
import type { Settings } from '../api/types.js';
import { type Layout, type LayoutChoice, layoutOf } from './layout.js';
import { checkSettings, indexSettingsOf } from './settings.js';

interface Description extends Pick<LayoutChoice, 'capacity' | 'written' | 'trainedAt' | 'occupied'> {
  settings: Omit<Settings, 'properties'>;
  /** Null in a small collection. */
  index: unknown;
}

/** The parts of a manifest entry that follow from a layout. */
export function describe(layout: Layout): Omit<EntryDraft, 'id' | 'name' | 'key'> {
  const { capacity, written, trainedAt, occupied } = layout;
  const { properties, ...settings } = layout.settings;
  const description: Description = {
    settings,
    capacity,
    written,
    trainedAt,
    occupied,
    index: layout.index.description,
  };
  return { properties: JSON.stringify(properties), description, ...layout.geometry };
}

function isWithin(value: number, most: number): boolean {
  return isCount(value) && value >= 1 && value <= most;
}

function parseLayout(entry: ManifestEntry): Layout | undefined {
  const { capacity, written, trainedAt, occupied, ...description } = entry.description as Description;
  const { slots } = entry;
  if (![written, trainedAt, occupied].every(isCount)) return undefined;
  if (!isWithin(capacity, limits.capacity) || !isWithin(slots, 2 ** 31 - 1)) return undefined;
  const settings = checkSettings({ ...description.settings, properties: JSON.parse(entry.properties) });
  const index = description.index
    ? INDEXES.graph.restore(indexSettingsOf(settings), slots, description.index)
    : exactPlan(indexSettingsOf(settings));
  if (!index) return undefined;
  const layout = layoutOf({ settings, capacity, slots, index, written, trainedAt, occupied });
  const { preamble, columns } = layout.geometry;
  return JSON.stringify([preamble, columns]) === JSON.stringify([entry.preamble, entry.columns]) ? layout : undefined;
}

export function storedLayout(entry: ManifestEntry): Layout {
  let cause: unknown;
  try {
    const layout = parseLayout(entry);
    if (layout) return layout;
  } catch (error) {
    cause = error;
  }
  throw new OnyxError('CORRUPT', `The manifest's description of collection ${entry.id} is unsound. Restore a backup.`, {
    cause,
  });
}
