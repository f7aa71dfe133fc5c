import { Clock } from '../../clock/clock.js';
import { STANDARD_TICK_MICROSECONDS } from '../../clock/costs.js';
import { realTime, type Time } from '../../clock/time.js';
import { pacedRequest } from '../../disk/paced-disk.js';
import { nativeAddon } from '../../kernels/addon.js';
import type { ElectingAnchor } from '../../vault/anchor.js';
import { invalid, oneOf, wholeNumber } from '../api/arguments.js';
import type { OpenOptions } from '../api/handles.js';

/** Under a narrower tick most rounds would overrun. Under the widest, a search takes a good part of a second. */
const TICK_MICROSECONDS = { least: STANDARD_TICK_MICROSECONDS, most: 5000 };
/** About how much longer the TypeScript twins of the kernels take. */
const PORTABLE_SLOWNESS = 10;

export function defaultTickMicroseconds(): number {
  return STANDARD_TICK_MICROSECONDS * (nativeAddon() ? 1 : PORTABLE_SLOWNESS);
}

/** The clock that `open`'s options ask for, if any. */
export function clockFor({ timing, tickMicroseconds }: OpenOptions, time: Time = realTime): Clock | undefined {
  if (oneOf(timing ?? 'unpaced', ['unpaced', 'paced'], 'timing') === 'unpaced') {
    if (tickMicroseconds === undefined) return undefined;
    throw invalid("tickMicroseconds has a meaning only with timing: 'paced'. Set that too, or leave it out.");
  }
  const { least, most } = TICK_MICROSECONDS;
  return new Clock(wholeNumber(tickMicroseconds ?? defaultTickMicroseconds(), 'tickMicroseconds', most, least), time);
}

/** The host cannot alter an anchor, but it sees when one is asked. */
export function pacedAnchor(anchor: ElectingAnchor, clock: Clock): ElectingAnchor {
  return {
    checkMayWrite:
      anchor.checkMayWrite && ((id) => pacedRequest(clock, 'commitRequest', () => anchor.checkMayWrite?.(id))),
    read: (name) => pacedRequest(clock, 'commitRequest', () => anchor.read(name)),
    compareAndSwap: (name, old, next) =>
      pacedRequest(clock, 'commitRequest', () => anchor.compareAndSwap(name, old, next)),
  };
}
