import type { TimingCounts } from '../../index.js';
import type { Service } from '../http/route.js';

/** The metrics of paced timing, if it is on. The host could count the overruns itself, from when requests come. */
export function watchTiming({ database, monitor }: Service): void {
  if (!database.pace) return;
  const read = async (count: keyof TimingCounts): Promise<number> => (await database.info()).timing?.[count] ?? 0;
  monitor.watch('onyx_paced_tick_seconds', 'The width of a tick.', async () => (await read('tickMicroseconds')) / 1e6);
  monitor.watchCount('onyx_paced_rounds_total', 'Rounds of work that ended on a tick.', () => read('rounds'));
  monitor.watchCount('onyx_paced_overruns_total', 'Rounds that missed their tick.', () => read('overruns'));
}
