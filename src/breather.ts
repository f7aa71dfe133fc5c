const LONGEST_TURN_MS = 3;

/** Work that never waits for the disk would hold the event loop. Awaiting `breathe` now and then lets others run. */
export class Breather {
  private turnStart = 0;
  private pause: Promise<void> | undefined;

  constructor(private readonly longestTurnMs = LONGEST_TURN_MS) {}

  breathe(): Promise<void> | undefined {
    if (this.pause) return performance.now() - this.turnStart > this.longestTurnMs ? this.pause : undefined;
    this.turnStart = performance.now();
    this.pause = new Promise((resume) => {
      setImmediate(() => {
        this.pause = undefined;
        resume();
      });
    });
    return undefined;
  }
}

const ITEMS_PER_BREATH = 16;

/** Like `map`, but a long list lets other work run in between. */
export async function mapBreathing<Item, Result>(
  items: readonly Item[],
  convert: (item: Item, index: number) => Result,
): Promise<Result[]> {
  const breather = new Breather();
  const results: Result[] = [];
  for (const item of items) {
    if (results.length % ITEMS_PER_BREATH === ITEMS_PER_BREATH - 1) await breather.breathe();
    results.push(convert(item, results.length));
  }
  return results;
}
