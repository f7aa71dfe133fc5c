import { describe, expect, test, vi } from 'vitest';
import { BACKENDS, hostView } from './host.js';
import { enter, MODES } from './worlds.js';

export interface Pair {
  name: string;
  /** Does what the host must not tell apart, by `world`, and checks that the two really differ for the caller. */
  run: (place: Awaited<ReturnType<typeof enter>>) => Promise<unknown>;
  /** The variant that this pair must catch, in the last two modes unless `leakModes` says otherwise. */
  leak: () => void;
  modes?: string[];
  leakModes?: string[];
  /** Whether the leak needs a compaction before the host starts to watch. */
  leakNeedsCompaction?: boolean;
  /** Calls that overlap share batches as their timing has it, so their trees' requests may come in any order. */
  overlapping?: boolean;
  options?: object;
  parameters?: object;
}

async function viewsOf({ run, options, parameters, overlapping }: Pair, mode: string, compactFirst = false) {
  const views = [];
  for (const world of [0, 1]) {
    const place = await enter(mode, world, options, { parameters });
    try {
      if (compactFirst) {
        await place.notes.compact();
        place.events.length = 0;
      }
      await run(place);
      // Closing has a pair of its own, but a write may leave something for it to show.
      if (!compactFirst) await place.database.close();
      const view = hostView(place.events, place.root);
      if (overlapping) for (const requests of Object.values<string[]>(view.trees)) requests.sort();
      views.push(view);
    } finally {
      await place.database.close();
    }
  }
  return views;
}

/** Runs each pair in both worlds, from opening to closing, and compares what the host saw. */
export function testPairs(pairs: Pair[]) {
  for (const pair of pairs) {
    const { name, leak, modes = MODES, leakModes = modes.slice(-2) } = pair;
    describe(name, () => {
      for (const mode of modes) {
        // The back ends differ in the trees and the kernels, so one mode with trees is enough to try both.
        test.each(mode === modes[0] ? BACKENDS : ['native'])(
          `look the same in a ${mode} collection, on the %s back end`,
          async (backend) => {
            vi.stubEnv('ONYX_BACKEND', backend);
            const [first, second] = await viewsOf(pair, mode);
            expect(first.vault.length).toBeGreaterThan(0);
            expect(first).toEqual(second);
          },
        );
      }
      test.each(leakModes)(`are told apart in a %s collection under ${leak.name}`, async (mode) => {
        leak();
        const [first, second] = await viewsOf(pair, mode, pair.leakNeedsCompaction);
        expect(first).not.toEqual(second);
      });
    });
  }
}
