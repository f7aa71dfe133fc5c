/** After a failure, the loop leaves that subject alone for this long. */
const RETRY_MS = 1000;

interface State {
  /** When the last catch-up that succeeded began. */
  freshAt: number;
  running: number;
  failure?: { error: unknown; at: number };
}

/** How far behind each thing that a replica follows may be, and what has gone wrong in following it. */
export class Freshness {
  private readonly states = new Map<object, State>();

  /** `onTrouble` is told of a failure unless one of its kind is known already. */
  constructor(private readonly onTrouble: (error: unknown) => void) {}

  /** Everything that was acknowledged longer ago than this is visible. */
  get lagSeconds(): number {
    const now = performance.now();
    return [...this.states.values()].reduce((most, { freshAt }) => Math.max(most, now - freshAt), 0) / 1000;
  }

  get failures(): unknown[] {
    return [...this.states.values()].flatMap(({ failure }) => (failure ? [failure.error] : []));
  }

  isDue(subject: object): boolean {
    const { running = 0, failure } = this.states.get(subject) ?? {};
    return running === 0 && (!failure || performance.now() - failure.at > RETRY_MS);
  }

  async track(subject: object, catchUp: () => Promise<void>): Promise<void> {
    const startedAt = performance.now();
    const state = this.states.get(subject) ?? { freshAt: startedAt, running: 0 };
    this.states.set(subject, state);
    state.running++;
    try {
      await catchUp();
      state.freshAt = Math.max(state.freshAt, startedAt);
      state.failure = undefined;
    } catch (error) {
      const codeOf = (thrown: unknown): unknown => (thrown as { code?: unknown } | undefined)?.code;
      if (!this.failures.some((known) => codeOf(known) === codeOf(error))) this.onTrouble(error);
      state.failure = { error, at: performance.now() };
      throw error;
    } finally {
      state.running--;
    }
  }

  forget(subject: object): void {
    this.states.delete(subject);
  }
}
