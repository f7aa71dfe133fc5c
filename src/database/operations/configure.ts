import type { SettingChanges } from '../api/types.js';
import type { Writer } from '../engine/writer.js';
import type { Parameters } from '../planning/capacity.js';
import { checkFitsWhenFull } from '../planning/next-layout.js';
import { changedSettings, sameStorage } from '../schema/settings.js';

/** It may leave a rewrite running. The caller awaits `ended` after its turn. */
export async function configure(
  writer: Writer,
  parameters: Parameters,
  changes: SettingChanges,
): Promise<{ ended?: Promise<void> }> {
  if (writer.pendingSettings) await writer.settle();
  const before = writer.reader.layout.settings;
  const settings = changedSettings(before, changes);
  if (sameStorage(settings, before)) {
    await writer.describe(settings);
    return {};
  }
  checkFitsWhenFull(settings, parameters);
  await writer.stopJob();
  return writer.startRewrite('configure', { settings, sizing: settings.capacity === before.capacity ? 'keep' : 'fit' });
}
