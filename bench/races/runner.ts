// The inside of a runner: a process that holds one system open, and works only when it is told to. While it waits,
// it takes no processor time, so several can take turns without sharing a heap or a thread pool.
import { on } from 'node:events';
import { Passes } from '../data/passes.js';
import { loadQuestions } from '../data/prepared-set.js';
import { tenantOf } from '../data/tenants.js';
import type { WriteLoad } from '../live/write-loads.js';
import { type Profile, profileOf } from '../measure/profile.js';
import { peakResidentBytes, type Timing, timeCallers } from '../measure/timing.js';
import { SYSTEMS, type SystemName } from '../systems/catalogue.js';
import type { Place, SearchEffort } from '../systems/system.js';
import { recallMeter } from './answers.js';

export interface RunnerJob {
  name: SystemName;
  place: Place;
  variant?: object;
}

/** How to search. */
export interface Load {
  effort: SearchEffort;
  isFiltered: boolean;
  callers: number;
}

export interface Calls {
  describe(): Promise<{ settings: string; peakResidentBytes: number }>;
  recall(load: Load): Promise<number>;
  time(load: Load, seconds: number): Promise<Timing>;
  profile(load: Load, seconds: number): Promise<Profile>;
  timeUpserts(load: WriteLoad, seconds: number): Promise<Timing>;
  profileUpserts(load: WriteLoad, seconds: number): Promise<Profile>;
}

/** Answers its parent's calls until it is told to close, or the parent has gone. */
export async function serveTurns({ name, place, variant }: RunnerJob): Promise<void> {
  const messages = on(process, 'message');
  process.once('disconnect', () => process.emit('message', { call: 'close' }, undefined));
  const system = await SYSTEMS[name]();
  const searcher = await system.open(place, variant);
  const { queries } = loadQuestions(place.set);
  const passes = new Passes(place.set, 1);
  const calls: Calls = {
    describe: async () => ({ settings: searcher.settings, peakResidentBytes: peakResidentBytes() }),
    recall: ({ effort, isFiltered }) => recallMeter(place.set, system, searcher, isFiltered).recall(effort),
    time({ effort, isFiltered, callers }, seconds) {
      const operate = (index: number): unknown => {
        const number = index % queries.length;
        return searcher.search(queries[number], effort, isFiltered ? tenantOf(number) : undefined);
      };
      return timeCallers({ operate, settle: searcher.settle }, callers, seconds);
    },
    profile: (load, seconds) => profileOf(() => calls.time(load, seconds)),
    timeUpserts({ batch, callers }, seconds) {
      const { upsert, settle } = searcher;
      if (!upsert) throw new Error(`${name} takes no upserts here.`);
      return timeCallers({ operate: async () => upsert(await passes.take(batch)), settle }, callers, seconds);
    },
    profileUpserts: (load, seconds) => profileOf(() => calls.timeUpserts(load, seconds)),
  };
  process.send?.({ reply: 'open' });
  for await (const [{ call, load, seconds }] of messages) {
    if (call === 'close') break;
    process.send?.({ reply: await calls[call as keyof Calls](load, seconds) });
  }
  await searcher.close();
}
