import { inBackground } from '../../promises.js';
import { warnProcess, withCode } from '../../warning.js';
import type { BackgroundWork } from '../api/types.js';
import { Job, type JobOrder, type JobParts } from './job.js';

/** Upkeep that has failed, as on a full disk, is not tried again sooner, unless a write cannot do without it. */
const RETRY_MS = 60_000;

interface Running {
  job: Job;
  /** Tells the caller who asked for it. */
  resolve: () => void;
  reject: (error: unknown) => void;
}

/** What a collection does in the background: one job at most. Only its writer changes this. */
export class Background {
  /** Set while growth is due: how many more rows the slots and the pages can take. */
  rowsLeft: number | undefined;
  private running: Running | undefined;
  private retryAt = 0;

  /** `onReady` gets a job the writer's turn. */
  constructor(
    private readonly parts: JobParts,
    private readonly onReady: (job: Job) => void,
  ) {}

  get job(): Job | undefined {
    return this.running?.job;
  }

  get mayStartUpkeep(): boolean {
    return !this.running && performance.now() >= this.retryAt;
  }

  describe(): BackgroundWork | undefined {
    const { job } = this;
    return job && { task: job.order.task, done: Math.floor(100 * job.throttle.done), total: 100 };
  }

  /** The promise settles when the job ends. That of upkeep never rejects. */
  start(order: JobOrder): Promise<void> {
    const job = new Job(order, this.parts);
    void job.ready.then(() => this.onReady(job));
    const ended = new Promise<void>((resolve, reject) => {
      this.running = { job, resolve, reject };
    });
    return inBackground(ended);
  }

  /** Ends the job, once `ending` has committed or removed what it made. */
  async end(ending: Promise<void>): Promise<void> {
    const { running } = this;
    try {
      await ending;
    } catch (error) {
      if (running?.job.order.request) running.reject(error);
      else this.postpone(error);
    }
    this.running = undefined;
    running?.resolve();
  }

  /** Gives up the job, and all that was known of what is due. A caller who asked for it gets `reason`. */
  async cancel(reason: Error): Promise<void> {
    const { running } = this;
    this.rowsLeft = undefined;
    if (running?.job.order.request) running.reject(reason);
    if (running) await this.end(running.job.cancel());
    this.retryAt = 0;
  }

  /** No call has failed, and the log holds every write, so the operator only gets a warning. */
  postpone(error: unknown): void {
    this.retryAt = performance.now() + RETRY_MS;
    warnProcess(`A collection's upkeep failed, and will be tried again. ${withCode(error)}`);
  }
}
