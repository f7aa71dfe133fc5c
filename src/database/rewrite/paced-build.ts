// A build runs in other threads, for a time that follows the live records. Under paced timing each of its steps seems to
// take as long as it may with every slot in use.
import type { Clock } from '../../clock/clock.js';
import { allowFor, ticksFor } from '../../clock/costs.js';
import type { BuildOptions, IndexBuild } from '../../search/index-kind.js';
import type { Layout } from '../schema/layout.js';

/** Starts the build of a layout's index. */
export function startBuild(layout: Layout, options: BuildOptions, clock: Clock | undefined): IndexBuild {
  const { index, settings } = layout;
  const build = index.startBuild(options);
  if (!clock || !build.wantsRecords) return build;
  const { signal } = options;
  const finishTicks = ticksFor('threads', 1) + ticksFor('microsecond', index.buildTime.finish);
  let encoding: Promise<unknown> = Promise.resolve();
  return {
    wantsRecords: true,
    get model() {
      return build.model;
    },
    keep: (slot, vector, part) => build.keep(slot, vector, part),
    forget: (slot, part) => build.forget(slot, part),
    add: (slot, vector, edges) => build.add(slot, vector, edges),
    finish() {
      allowFor('threadStart');
      return clock.stretch(finishTicks, () => build.finish(), signal);
    },
    encode(firstSlot, count, vectors) {
      const ticks = ticksFor('threadTask', 1) + ticksFor('microsecond', count * index.buildTime.encode);
      const run = (): Promise<Uint8Array> => {
        allowFor('vectorValue', count * settings.dimensions);
        return clock.stretch(ticks, () => build.encode(firstSlot, count, vectors), signal);
      };
      // One batch keeps all threads busy. Were several under way, each one's time would have to cover the others.
      const parts = encoding.then(run);
      encoding = parts.catch(() => undefined);
      return parts;
    },
    close: () => clock.stretch(ticksFor('threadEnd', 1), () => build.close()),
  };
}
