import type { SettingChanges } from '../api/types.js';
import type { Writer } from '../engine/writer.js';
import type { Parameters } from '../planning/capacity.js';
import { checkFitsWhenFull } from '../planning/next-layout.js';
import { changedSettings, sameStorage } from '../schema/settings.js';

export async function configure(writer: Writer, parameters: Parameters, changes: SettingChanges): Promise<void> {
  const before = writer.reader.layout.settings;
  const settings = changedSettings(before, changes);
  if (sameStorage(settings, before)) return writer.describe(settings);
  checkFitsWhenFull(settings, parameters);
  await writer.rewrite({ settings });
}
