// The audit plays a host that has only a clock. It runs pairs of calls on made-up records, once without paced timing and
// once with it, and has an observer tell the two kinds of each pair apart. The control shows what luck looks like. The
// planted leak shows that the observer would notice one.
import { Clock } from '../../clock/clock.js';
import { realTime, type Time } from '../../clock/time.js';
import { PacedDisk } from '../../disk/paced-disk.js';
import { tracedDisk } from '../../disk/traced-disk.js';
import { sum } from '../../sum.js';
import type { AuditCheck, AuditTiming, AuditTimingRun } from '../api/audit-types.js';
import type { IndexName } from '../api/types.js';
import { defaultTickMicroseconds } from '../timing/options.js';
import { type ScratchPlace, withScratchDatabase } from './scratch.js';
import { mostLuckyGuesses } from './statistics.js';
import { rightOrders, type Timeline, type Trial } from './timing-observer.js';
import { type Call, type Pair, setStage } from './timing-pairs.js';

/** The planted leak's length. It is far beyond what a search is allowed. */
const PLANTED_TICKS = 400;

export interface TimingPlan {
  records: number;
  rebuiltRecords: number;
  /** The trials that the observer learns from, and those that it guesses. Fewer than 27 guesses could prove nothing. */
  trials: Record<Pair['length'], { lessons: number; guesses: number }>;
}

const PLAN: TimingPlan = {
  records: 20_000,
  rebuiltRecords: 2048,
  trials: {
    call: { lessons: 150, guesses: 400 },
    planted: { lessons: 20, guesses: 60 },
    checkpoint: { lessons: 20, guesses: 100 },
    build: { lessons: 8, guesses: 32 },
  },
};

export interface TimingOrder {
  index: IndexName;
  signal: AbortSignal | undefined;
  /** Tests replace these two. */
  plan?: TimingPlan;
  time?: Time;
}

interface Outcome extends Pick<Pair, 'name' | 'title'> {
  guesses: number;
  right: number;
  run: AuditTimingRun;
}

/** Times calls, and the requests that it is told of. */
class Stopwatch {
  private moments: number[] = [];
  readonly onRequest = (): void => void this.moments.push(this.time.now());

  constructor(
    private readonly time: Time,
    private readonly clock: Clock | undefined,
  ) {}

  run(call: Call): Promise<unknown> {
    return this.clock ? this.clock.call(call) : call();
  }

  async watch(call: Call, probe: Call): Promise<Timeline> {
    this.moments = [];
    const called = this.time.now();
    await this.run(call);
    const [replied, count] = [this.time.now(), this.moments.length];
    await this.run(probe);
    return { called, requests: this.moments.slice(0, count), replied, next: this.moments[count] };
  }
}

function meanMilliseconds(trials: Trial[], isFirstKind: boolean): number {
  const timelines = trials.map(({ timelines, isInOrder }) => timelines[isInOrder === isFirstKind ? 0 : 1]);
  return sum(timelines.map(({ called, replied }) => replied - called)) / trials.length;
}

async function runPair(
  pair: Pair,
  { lessons, guesses }: TimingPlan['trials']['call'],
  runTrial: (pair: Pair) => Promise<Trial>,
  clock: Clock | undefined,
): Promise<Outcome> {
  const all: Trial[] = [];
  while (all.length < lessons) all.push(await runTrial(pair));
  const [rounds, overruns] = [clock?.rounds ?? 0, clock?.overruns ?? 0];
  while (all.length < lessons + guesses) all.push(await runTrial(pair));
  const trials = all.slice(lessons);
  const right = rightOrders(all.slice(0, lessons), trials);
  const run: AuditTimingRun = {
    accuracy: right / guesses,
    milliseconds: [meanMilliseconds(trials, true), meanMilliseconds(trials, false)],
    overruns: clock ? (clock.overruns - overruns) / (clock.rounds - rounds) : 0,
  };
  return { name: pair.name, title: pair.title, guesses, right, run };
}

function runPairs(
  place: ScratchPlace,
  order: TimingOrder,
  tickMicroseconds: number,
  isPaced: boolean,
): Promise<Outcome[]> {
  const { index, signal, plan = PLAN, time = realTime } = order;
  const { random, report } = place;
  const clock = isPaced ? new Clock(tickMicroseconds, time) : undefined;
  const stopwatch = new Stopwatch(time, clock);
  const seen = tracedDisk(place.disk, stopwatch.onRequest);
  const disk = clock ? new PacedDisk(seen, clock) : seen;
  const resources = { ...place.resources, parameters: { ...place.resources.parameters, smallLimit: 0 }, clock };
  const dawdle = (): void => time.spinUntil(time.now() + (PLANTED_TICKS * tickMicroseconds) / 1000);
  const added = 4 * (plan.trials.call.lessons + plan.trials.call.guesses);
  const stage = { ...plan, index, added, random, resources, signal, dawdle };
  // A caller's progress bar takes time of its own, so it hears nothing while calls are timed.
  return withScratchDatabase({ ...place, disk, resources, report: () => undefined }, async (make) => {
    const { pairs, probe } = await setStage(stage, make);
    const runTrial = async (pair: Pair): Promise<Trial> => {
      signal?.throwIfAborted();
      // Each order is drawn afresh, so with no leak the number of right guesses is exactly binomial.
      const isInOrder = random.below(2) === 0;
      const calls = [pair.prepare(true), pair.prepare(false)];
      const [first, second] = isInOrder ? calls : calls.reverse();
      await stopwatch.run(probe);
      return { isInOrder, timelines: [await stopwatch.watch(first, probe), await stopwatch.watch(second, probe)] };
    };
    const outcomes: Outcome[] = [];
    for (const pair of pairs) {
      outcomes.push(await runPair(pair, plan.trials[pair.length], runTrial, clock));
      report('measuring', Number(isPaced) * pairs.length + outcomes.length, 2 * pairs.length);
    }
    return outcomes;
  });
}

function checksOf(paced: Outcome[]): AuditCheck[] {
  const luckOf = ({ guesses }: Outcome): number => mostLuckyGuesses(guesses, 1 / 2);
  const planted = paced.filter(({ name }) => name === 'planted');
  const checks = [
    {
      name: 'timing',
      claim: 'Under paced timing, the clock tells no pair of calls apart',
      measure: 'pairs guessed better than luck explains',
      statistic: paced.filter((outcome) => !planted.includes(outcome) && outcome.right > luckOf(outcome)).length,
      limit: 0,
    },
    ...planted.map((outcome) => ({
      name: 'planted',
      claim: 'The same observer catches a leak that was planted',
      measure: `wrong guesses of ${outcome.guesses}`,
      statistic: outcome.guesses - outcome.right,
      limit: outcome.guesses - luckOf(outcome) - 1,
    })),
  ];
  return checks.map((check) => ({ ...check, passed: check.statistic <= check.limit }));
}

/** `place.disk` is not paced. No record of the real collection is used. */
export async function auditTiming(
  place: ScratchPlace,
  order: TimingOrder,
): Promise<{ timing: AuditTiming; checks: AuditCheck[] }> {
  const tickMicroseconds = place.resources.clock?.tickMicroseconds ?? defaultTickMicroseconds();
  const unpaced = await runPairs(place, order, tickMicroseconds, false);
  const paced = await runPairs(place, order, tickMicroseconds, true);
  const pairs = paced.map(({ name, title, guesses, run }, position) => {
    const error = 1.96 * Math.sqrt(0.25 / guesses);
    return { name, title, guesses, error, unpaced: unpaced[position].run, paced: run };
  });
  return { timing: { tickMicroseconds, records: (order.plan ?? PLAN).records, pairs }, checks: checksOf(paced) };
}
