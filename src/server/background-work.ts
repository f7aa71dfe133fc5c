/**
 * The metrics of what collections do in the background. They are sums by task, since no metric names a collection.
 */

import type { BackgroundWork } from '../index.js';
import type { Service } from './route.js';

const tasks = ['checkpoint', 'growth', 'training', 'configure', 'compact'];

/** Only a collection that a request has used can have any. */
async function workInHand({ collections }: Service): Promise<BackgroundWork[]> {
  const infos = await Promise.allSettled(collections.used().map((collection) => collection.info()));
  return infos.flatMap((info) => (info.status === 'fulfilled' && info.value.background ? [info.value.background] : []));
}

export function watchBackgroundWork(service: Service): void {
  let scrape: Promise<BackgroundWork[]> | undefined;
  const watch = (name: string, help: string, amountOf: (work: BackgroundWork) => number): void =>
    service.monitor.watchTasks(name, help, async () => {
      // The gauges of one scrape are collected together, and share one look at the collections.
      scrape ??= workInHand(service).finally(() => {
        scrape = undefined;
      });
      const sums = new Map(tasks.map((task) => [task, 0]));
      for (const work of await scrape) sums.set(work.task, (sums.get(work.task) ?? 0) + amountOf(work));
      return sums;
    });
  watch('onyx_background_tasks', 'Collections that are being rewritten in the background.', () => 1);
  watch('onyx_background_progress', 'The share of each that is done, summed.', ({ done, total }) => done / total);
}
