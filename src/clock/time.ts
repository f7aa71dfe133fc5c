// Waiting to the microsecond. Node's timers count in milliseconds and may fire late, so they cover only the far part of a
// wait. The near part turns the event loop, so that other work goes on, and the last few microseconds hold the thread.

import { randomInt } from 'node:crypto';

/** The time in milliseconds. Tests bring one that moves only when they say. */
export interface Time {
  now(): number;
  /** Calls `wake` shortly before `moment`, or as soon as it can, and never at once. Returns what cancels that. */
  approach(moment: number, wake: () => void): () => void;
  /** Holds the thread. */
  spinUntil(moment: number): void;
  /** A fresh share of a tick, from 0 to 1, that the host cannot foresee. */
  scatter(): number;
}

/** A timer ends this long before the moment. */
const TIMER_MARGIN_MS = 3;
/** The most that `setTimeout` takes. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** One more turn of the event loop could take this long. */
const TURN_MS = 0.02;
const SCATTER_STEPS = 2 ** 24;

export const realTime: Time = {
  now: () => performance.now(),

  approach(moment, wake) {
    let timer: NodeJS.Timeout | undefined;
    let turn: NodeJS.Immediate | undefined;
    const look = (): void => {
      const left = moment - performance.now();
      if (left <= TURN_MS) wake();
      else if (left < TIMER_MARGIN_MS + 1) turn = setImmediate(look);
      else timer = setTimeout(look, Math.min(LONGEST_TIMER_MS, left - TIMER_MARGIN_MS));
    };
    turn = setImmediate(look);
    return () => {
      clearTimeout(timer);
      clearImmediate(turn);
    };
  },

  spinUntil(moment) {
    while (performance.now() < moment);
  },

  scatter: () => randomInt(SCATTER_STEPS) / SCATTER_STEPS,
};
