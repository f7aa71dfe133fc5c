import { expect, test } from 'vitest';
import { Clock } from '../../src/clock/clock.js';
import { allowFor, openRounds } from '../../src/clock/costs.js';
import { realTime } from '../../src/clock/time.js';
import { FakeTime } from './fake-time.js';

/** With its first tick, a round of this work lasts 950 µs, or 1,000 if it begins a call. */
const REST_OF_A_MILLISECOND = 910;

function bench(tickMicroseconds = 25) {
  const time = new FakeTime();
  const clock = new Clock(tickMicroseconds, time);
  const seen = [];
  const note = (what) => seen.push(`${what} ${Math.round(1000 * time.now())}`);
  /** A request that the device answers after a while. */
  const ask = (what, milliseconds) =>
    clock.request(() => {
      note(what);
      const done = time.now() + milliseconds;
      return new Promise((resolve) => time.approach(done, () => resolve(time.spinUntil(done))));
    });
  const work = (milliseconds) => {
    allowFor('microsecond', REST_OF_A_MILLISECOND);
    time.work(milliseconds);
  };
  return { time, clock, seen, note, ask, work };
}

async function twoRounds(before, after, tickMicroseconds = 25) {
  const { clock, seen, note, ask, work } = bench(tickMicroseconds);
  await clock.call(async () => {
    work(before);
    await ask('read', 0.333);
    work(after);
  });
  note('reply');
  return { seen, overruns: clock.overruns };
}

test('requests and replies leave at the same moments, however much of its allowance the work takes', async () => {
  for (const [before, after] of [
    [0, 0],
    [0.99, 0.01],
    [0.2, 0.94],
  ]) {
    expect(await twoRounds(before, after)).toEqual({ seen: ['read 1000', 'reply 2283'], overruns: 0 });
  }
  expect(openRounds.size).toBe(0);
});

test('a round that overruns is doubled and counted, and a wider tick takes it in', async () => {
  for (const before of [1.01, 1.9])
    expect(await twoRounds(before, 0)).toEqual({ seen: ['read 2000', 'reply 3283'], overruns: 1 });
  expect(await twoRounds(2.5, 1.2)).toEqual({ seen: ['read 4000', 'reply 6233'], overruns: 2 });
  expect(await twoRounds(2.5, 1.2, 75)).toEqual({ seen: ['read 3000', 'reply 6183'], overruns: 0 });
});

test('a completion that comes during other work is taken at the end of that round', async () => {
  for (const busy of [0.1, 0.9]) {
    const { clock, seen, ask, work } = bench();
    await clock.call(async () => {
      work(0);
      const slow = ask('slow', 0.5).then(() => ask('next', 0));
      await ask('quick', 0.2);
      work(busy);
      await slow;
    });
    expect(seen).toEqual(['slow 1000', 'quick 1000', 'next 2175']);
  }
});

test('a caller has its reply before the next round works', async () => {
  const { clock, seen, note, ask, work } = bench();
  let background = Promise.resolve();
  await clock.call(async () => {
    work(0);
    background = ask('slow', 0.5).then(() => work(0.7));
    await ask('quick', 0.2);
    work(0);
  });
  note('reply');
  await background;
  expect(seen.at(-1)).toBe('reply 2150');
});

test("a task's own work before, between and after its calls does not show either", async () => {
  const moments = async (own) => {
    const { time, clock, seen, note, ask } = bench();
    await clock.task(async () => {
      for (const what of ['first', 'second']) {
        time.work(own);
        await clock.call(() => ask(what, 0.1));
      }
      time.work(own);
    });
    note('reply');
    return { seen, overruns: clock.overruns };
  };
  expect(await moments(0.25)).toEqual({ seen: (await moments(0)).seen, overruns: 0 });
  expect((await moments(5)).overruns).toBe(3);
});

test("a round's ticks are put off by a random part of one", async () => {
  const { time, clock, work } = bench();
  time.scatter = () => 0.4;
  await clock.call(async () => work(0.5));
  expect(time.now()).toBeCloseTo(1.01, 5);
  const shares = Array.from({ length: 200 }, () => realTime.scatter());
  expect(new Set(shares.map((share) => Math.floor(4 * share)))).toEqual(new Set([0, 1, 2, 3]));
});

test('failures are held like results', async () => {
  const { time, clock, work } = bench();
  const failing = clock.call(async () => {
    work(0.3);
    await clock.request(() => {
      throw new Error('no disk');
    });
  });
  await expect(failing).rejects.toThrow('no disk');
  expect(time.now()).toBeCloseTo(1.025);
});

test('work that pauses past the end of its round has overrun it', async () => {
  const { time, clock, work } = bench();
  await clock.call(async () => {
    work(0);
    await new Promise((resume) => time.approach(2.7, resume));
  });
  expect([time.now(), clock.overruns]).toEqual([4, 1]);
});

test('calls that keep coming do not hold a round open for ever', async () => {
  const { time, clock, work } = bench();
  let isAnswered = false;
  const calls = [clock.call(async () => work(0)).then(() => (isAnswered = true))];
  while (!isAnswered && calls.length < 5000) {
    calls.push(clock.call(async () => work(0)));
    await new Promise((resume) => time.approach(time.now() + 0.5, resume));
  }
  expect(calls.length).toBeLessThan(200);
  await Promise.all(calls);
});

test('work in other threads seems to take its allowance, or a power of two times that', async () => {
  const lengths = [];
  for (const milliseconds of [1, 99, 101, 390]) {
    const { time, clock } = bench();
    await clock.call(() => clock.stretch(4000, () => new Promise((done) => time.approach(milliseconds, done))));
    lengths.push([Math.round(time.now()), clock.overruns]);
  }
  expect(lengths).toEqual([
    [100, 0],
    [100, 0],
    [200, 1],
    [400, 1],
  ]);
});

test('an abort ends a stretch and a sleep that would take hours', async () => {
  const clock = new Clock(25, realTime);
  const controller = new AbortController();
  const stretched = clock.stretch(1e9, async () => 1, controller.signal);
  const slept = clock.sleep(1e10, controller.signal);
  setTimeout(() => controller.abort(new Error('stopped')), 5);
  await expect(stretched).rejects.toThrow('stopped');
  await slept;
});

test('the real time never ends a wait early', async () => {
  const clock = new Clock(25, realTime);
  for (const milliseconds of [0.01, 0.4, 7]) {
    const start = clock.now();
    await clock.sleep(milliseconds);
    expect(performance.now() - start).toBeGreaterThanOrEqual(milliseconds);
  }
});
