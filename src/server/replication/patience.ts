/**
 * Waits for work that is usually quick, but no longer than a limit. Once some work under a key is overdue, later callers
 * with that key do not wait at all until it has ended. So an outage delays a few requests, and not each one.
 */
export class Patience {
  readonly #milliseconds: number;
  readonly #overdue = new Set<unknown>();

  constructor(milliseconds: number) {
    this.#milliseconds = milliseconds;
  }

  /** The result, or undefined if the work fails, is late, or was not tried. */
  async attempt<Result>(key: unknown, work: () => Promise<Result>): Promise<Result | undefined> {
    if (this.#overdue.has(key)) return undefined;
    const ended = work().catch(() => undefined);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<undefined>((giveUp) => {
      timer = setTimeout(() => {
        this.#overdue.add(key);
        void ended.then(() => this.#overdue.delete(key));
        giveUp(undefined);
      }, this.#milliseconds);
    });
    return Promise.race([ended, late]).finally(() => clearTimeout(timer));
  }
}
