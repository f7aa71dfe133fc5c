import { sum } from '../../dist/sum.js';
import type { Point } from '../measure/curve.js';
import { TARGET_RECALL } from '../measure/least-effort.js';
import type { Timing } from '../measure/timing.js';
import type { OramResult } from '../orams/time-oram.js';
import type { Turns } from '../ours/side-by-side.js';
import { leastBy, type Results, under } from '../results.js';
import type { SystemResult } from '../searches/time-system.js';
import { modelled } from './model.js';

export interface Run {
  system: SystemResult;
  point: Point;
  timing: Timing;
}

export const OURS = 'Onyx';
export const PAPER = 'Onyx-ORAM + Onyx-ANNS';
export const COMPASS = 'Compass in a TEE';
export const RIVALS = [COMPASS, 'Ring + DiskANN', 'Path + DiskANN'];
export const PEERS = ['usearch'];

export function mean(values: number[]): number {
  return sum(values) / values.length;
}

export function gainIn(turns: Turns | undefined): number {
  return turns ? mean(turns.ours) / mean(turns.theirs) : Number.NaN;
}

export function variantsOf(results: Results, set: string, name: string): SystemResult[] {
  if (name !== OURS) return under(results.systems, set, name);
  return set in results.ours ? [results.ours[set]] : [];
}

/** Every timed run that reached a recall. */
export function runsOf(variants: SystemResult[], recall = TARGET_RECALL): Run[] {
  return variants.flatMap((system) =>
    system.points
      .filter((point) => point.recall >= recall)
      .flatMap((point) => point.timings.map((timing) => ({ system, point, timing }))),
  );
}

export function fastestOf(variants: SystemResult[]): Run | undefined {
  return leastBy(runsOf(variants), ({ timing }) => -timing.perSecond);
}

export function quickestOf(variants: SystemResult[]): Run | undefined {
  return leastBy(runsOf(variants), ({ timing }) => timing.medianMs);
}

/** An ORAM at its best settings and depth. */
export function fastestOram(variants: OramResult[]): { oram: OramResult; timing: Timing } | undefined {
  const runs = variants.flatMap((oram) => oram.timings.map((timing) => ({ oram, timing })));
  return leastBy(runs, ({ timing }) => -timing.perSecond);
}

/** The run that would be fastest on the paper's machine, which need not be the fastest on this one. */
export function bestModelled(variants: SystemResult[]): Run | undefined {
  return leastBy(runsOf(variants), ({ timing }) => -modelled(timing).perSecond);
}

export function bestModelledOram(variants: OramResult[]): Timing | undefined {
  return leastBy(
    variants.flatMap(({ timings }) => timings),
    (timing) => -modelled(timing).perSecond,
  );
}

/** The distinct parts that follow a prefix among a section's keys, in order. */
export function namesUnder(section: object, prefix: string): string[] {
  const keys = Object.keys(section).filter((key) => key.startsWith(`${prefix}/`));
  return [...new Set(keys.map((key) => key.slice(prefix.length + 1).split('/')[0]))];
}
