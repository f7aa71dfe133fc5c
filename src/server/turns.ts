/**
 * Long work on the one thread that serves everyone. The work is written as a generator that yields between small steps.
 * `inTurns` runs steps for a few milliseconds, and then waits behind any other long work for a later turn of the event
 * loop. Only one waiter goes on in each turn, so a new request is not delayed more when there are more of them.
 */

/** Work that may be paused at each `yield`. A step should take a few milliseconds at most. */
export type Steps<Result> = Generator<void, Result, void>;

const turnMilliseconds = 10;
const waiting: (() => void)[] = [];

function wakeFirst(): void {
  waiting.shift()?.();
  if (waiting.length > 0) setImmediate(wakeFirst);
}

export function nextTurn(): Promise<void> {
  return new Promise((resume) => {
    if (waiting.push(resume) === 1) setImmediate(wakeFirst);
  });
}

/** Starts at once, so short work never waits. */
export async function inTurns<Result>(steps: Steps<Result>): Promise<Result> {
  for (;;) {
    const end = performance.now() + turnMilliseconds;
    do {
      const step = steps.next();
      if (step.done) return step.value;
    } while (performance.now() < end);
    await nextTurn();
  }
}

/** Like `map`, with one step for each item. */
export function* mapInSteps<Item, Result>(
  items: readonly Item[],
  convert: (item: Item, index: number) => Result,
): Steps<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    results.push(convert(item, results.length));
    yield;
  }
  return results;
}
