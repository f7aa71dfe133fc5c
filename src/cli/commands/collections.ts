import type { Command } from 'commander';
import type { CollectionInfo } from '../../index.js';
import { type AdministrationFlags, addTarget, administer, targetOf } from '../administration.js';
import { visitEach } from '../each-collection.js';
import { addExamples } from '../options/arguments.js';
import { printJson, say } from '../output/output.js';
import { printTable } from '../output/table.js';
import { formatBytes, formatCount } from '../output/units.js';

export function addCollectionsCommand(program: Command): void {
  const command = program
    .command('collections')
    .description('list the collections')
    .option('--json', 'print one line for each collection')
    .action(() => listCollections(command, command.opts()));
  addExamples(addTarget(command), 'onyx collections ./data');
}

async function listCollections(command: Command, flags: AdministrationFlags): Promise<void> {
  const infos = await administer(targetOf(command), flags, async (administration) => {
    const found: CollectionInfo[] = [];
    await visitEach(
      await administration.listCollections(),
      (name) => administration.info(name),
      (info) => found.push(info),
    );
    return found;
  });
  const rows = infos.map(({ name, settings: { dimensions, metric }, capacity, disk }) => {
    return { name, dimensions, metric, capacity, diskBytes: disk.vaultBytes + disk.treeBytes };
  });
  if (rows.length === 0) return say('There are no collections. "onyx import" makes one.');
  if (flags.json) {
    for (const row of rows) await printJson(row);
    return;
  }
  await printTable(
    [
      { title: 'name' },
      { title: 'dimensions', align: 'right' },
      { title: 'metric' },
      { title: 'capacity', align: 'right' },
      { title: 'disk', align: 'right' },
    ],
    rows.map((row) => [
      row.name,
      String(row.dimensions),
      row.metric,
      formatCount(row.capacity),
      formatBytes(row.diskBytes),
    ]),
  );
}
