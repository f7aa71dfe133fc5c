/** Runs tasks one at a time, in the order of their arrival. */
export class Mutex {
  private last: Promise<unknown> = Promise.resolve();

  run<Result>(task: () => Promise<Result>): Promise<Result> {
    const result = this.last.then(task);
    this.last = result.then(
      () => undefined,
      () => undefined,
    );
    return result;
  }
}

/** Runs one task again and again, on demand. Each caller gets a run that begins after its call, and those that wait share it. */
export class Repeater {
  private readonly runs = new Mutex();
  private waiting: Promise<void> | undefined;

  constructor(private readonly task: () => Promise<unknown>) {}

  run(): Promise<void> {
    this.waiting ??= this.runs.run(async () => {
      this.waiting = undefined;
      await this.task();
    });
    return this.waiting;
  }

  whenIdle(): Promise<void> {
    return this.runs.run(async () => undefined);
  }
}

/**
 * Holds a state, and lets many sharers look at it or one owner change it. They get in in the order of their arrival, so
 * that neither kind starves. There is no other way to the state, so the lock cannot be forgotten.
 */
export class Gate<State> {
  private sharers = 0;
  private owned = false;
  private readonly waiting: { exclusive: boolean; admit: () => void }[] = [];

  constructor(private readonly state: State) {}

  shared<Result>(task: (state: Readonly<State>) => Promise<Result>): Promise<Result> {
    return this.pass(false, task);
  }

  exclusive<Result>(task: (state: State) => Promise<Result>): Promise<Result> {
    return this.pass(true, task);
  }

  private async pass<Result>(exclusive: boolean, task: (state: State) => Promise<Result>): Promise<Result> {
    await new Promise<void>((admit) => {
      this.waiting.push({ exclusive, admit });
      this.admitNext();
    });
    try {
      return await task(this.state);
    } finally {
      if (exclusive) this.owned = false;
      else this.sharers--;
      this.admitNext();
    }
  }

  private admitNext(): void {
    while (this.waiting.length > 0 && !this.owned) {
      const [next] = this.waiting;
      if (next.exclusive && this.sharers > 0) return;
      this.waiting.shift();
      if (next.exclusive) this.owned = true;
      else this.sharers++;
      next.admit();
    }
  }
}

/** Runs a bounded number of tasks at once. The rest wait, in order. */
export class Semaphore {
  private free: number;
  private readonly waiting: (() => void)[] = [];

  constructor(places: number) {
    this.free = places;
  }

  /** If `signal` aborts while the task still waits, it gives up its turn. */
  async run<Result>(task: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    signal?.throwIfAborted();
    if (this.free > 0) this.free--;
    else await this.wait(signal);
    try {
      return await task();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.free++;
    }
  }

  private wait(signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const admit = (): void => {
        signal?.removeEventListener('abort', leave);
        resolve();
      };
      const leave = (): void => {
        this.waiting.splice(this.waiting.indexOf(admit), 1);
        reject(signal?.reason);
      };
      signal?.addEventListener('abort', leave, { once: true });
      this.waiting.push(admit);
    });
  }
}
