import type { SettingChanges } from '../api/types.js';
import type { Writer } from '../engine/writer.js';
import type { Parameters } from '../planning/capacity.js';
import { fieldBytesOf, memoryBudgetOf } from '../planning/memory-budget.js';
import { checkFitsWhenFull } from '../planning/next-layout.js';
import { survey } from '../rewrite/survey.js';
import type { Layout } from '../schema/layout.js';
import { changedSettings, type Settings, sameButForFields, sameStorage } from '../schema/settings.js';
import { withScanner } from '../stored/scanner.js';

/** The same snapshot and trees under other filter fields, unless those would not fit beside the trees in `memory`. */
function withOtherFields(layout: Layout, settings: Settings, parameters: Parameters): Layout | undefined {
  const next = { ...layout, settings, plannedFieldBytes: layout.plannedFieldBytes ?? fieldBytesOf(layout) };
  const { usedBytes, budgetBytes } = memoryBudgetOf(next, parameters);
  return usedBytes <= budgetBytes ? next : undefined;
}

/** One pass over the vault, while searches go on and writes wait. It writes nothing but the setting. */
async function changeFields(writer: Writer, layout: Layout): Promise<void> {
  const { reader } = writer;
  // A seal holds the old fields, so the trees that it vouches for must be taken up now, or be made again later.
  if (await writer.hasSeal()) await reader.read(async () => undefined);
  const catalog = writer.emptyCatalog(layout);
  await withScanner(reader.scan(), (scanner) => survey(scanner, catalog, layout.settings));
  await writer.describe(layout.settings, { catalog, plannedFieldBytes: layout.plannedFieldBytes });
}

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
  const kept = sameButForFields(settings, before) && withOtherFields(writer.reader.layout, settings, parameters);
  if (kept) {
    await changeFields(writer, kept);
    return {};
  }
  return writer.startRewrite('configure', { settings, sizing: settings.capacity === before.capacity ? 'keep' : 'fit' });
}
