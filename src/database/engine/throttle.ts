// How far background work has come, and how it shares the machine with other calls. It knows only public sizes and the
// clock. The index's own reports count real records, so they are not used.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Progress } from '../api/types.js';

/** While the collection is in use, the work pauses for this long after each stretch. */
const STRETCH_MS = 6;
const PAUSE_MS = 3;
/** At first the forecast is all there is to go by. It weighs as much as this share of the work would. */
const FORECAST_WEIGHT = 0.1;
/** The writes' room is spread over more time than seems to be left, so that a slow end does not use it up. */
const CAUTION = 0.15;

/** Under paced timing this is the database's clock, whose time does not follow the work. An abort ends a sleep early. */
export interface Timer {
  now(): number;
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
}

const plainTimer: Timer = {
  now: () => performance.now(),
  sleep: (milliseconds, signal) => sleep(milliseconds, undefined, { signal }).catch(() => undefined),
};

/** Each phase's share of the time. The rest is for catching up. */
export interface Phases {
  reading: number;
  writing: number;
  loading: number;
}

export class Throttle {
  /** The share of the work that is done. It never falls. */
  done = 0;
  private readonly startedAt: number;
  private stretchStart: number;
  private lastWriteAt: number;
  private readBytes = 0;
  private hurried = false;

  constructor(
    private readonly phases: Phases,
    private readonly forecast: { milliseconds: number; readBytes: number },
    private readonly isInUse: () => boolean,
    readonly timer: Timer = plainTimer,
  ) {
    this.startedAt = timer.now();
    this.stretchStart = this.startedAt;
    this.lastWriteAt = this.startedAt;
  }

  /** A write is waiting for the work's end, so it pauses no more. */
  hurry(): void {
    this.hurried = true;
  }

  report(phase: Progress['phase'], done: number, total: number | undefined): void {
    const { reading, writing, loading } = this.phases;
    if (phase === 'writing' && total) this.reach(reading + (writing * done) / total);
    if (phase === 'loading' && total) this.reach(reading + writing + (loading * done) / total);
  }

  /** The work calls it after each batch that it reads. */
  async rest(bytes: number): Promise<void> {
    this.readBytes += bytes;
    // Training follows the reading, and reports nothing public.
    this.reach(0.7 * this.phases.reading * Math.min(1, this.readBytes / this.forecast.readBytes));
    if (this.hurried || this.timer.now() - this.stretchStart < STRETCH_MS || !this.isInUse()) return;
    await this.timer.sleep(PAUSE_MS);
    this.stretchStart = this.timer.now();
  }

  /** How long to hold back a write that takes this share of the room that is left, so that the room outlasts the work. */
  delayFor(share: number): number {
    const now = this.timer.now();
    const wholeMs =
      (now - this.startedAt + FORECAST_WEIGHT * this.forecast.milliseconds) / (this.done + FORECAST_WEIGHT);
    const delay = Math.max(0, this.lastWriteAt + share * wholeMs * (1 - this.done + CAUTION) - now);
    this.lastWriteAt = now + delay;
    return delay;
  }

  private reach(done: number): void {
    this.done = Math.max(this.done, done);
  }
}
