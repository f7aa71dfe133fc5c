const LONGEST_TURN_MS = 3;

/** Work that never waits for the disk would hold the event loop. Awaiting `breathe` now and then lets others run. */
export class Pacer {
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
