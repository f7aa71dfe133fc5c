/**
 * The metrics of what collections hold and do in the background. They are sums, since no metric names a collection.
 */

import type { BackgroundWork, DatabaseInfo } from '../../index.js';
import type { Service } from '../http/route.js';

const tasks = ['checkpoint', 'growth', 'training', 'configure', 'compact'];

export function watchBackgroundWork({ database, monitor }: Service): void {
  const watchTasks = (name: string, help: string, amountOf: (work: BackgroundWork) => number): void =>
    monitor.watchTasks(name, help, async () => {
      const sums = new Map(tasks.map((task) => [task, 0]));
      for (const work of (await database.info()).background) {
        sums.set(work.task, (sums.get(work.task) ?? 0) + amountOf(work));
      }
      return sums;
    });
  const watch = (name: string, help: string, amountOf: (info: DatabaseInfo) => number): void =>
    monitor.watch(name, help, async () => amountOf(await database.info()));
  watchTasks('onyx_background_tasks', 'Collections that are being rewritten in the background.', () => 1);
  watchTasks('onyx_background_progress', 'The share of each that is done, summed.', ({ done, total }) => done / total);
  watch('onyx_collections', 'Collections in the database.', ({ collections }) => collections);
  watch('onyx_loaded_collections', 'Collections in memory.', ({ loaded }) => loaded);
  watch('onyx_loaded_bytes', 'What they count for under --total-memory.', ({ memory }) => memory.usedBytes);
}
