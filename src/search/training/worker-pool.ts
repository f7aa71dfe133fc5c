import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { OnyxError } from '../../errors.js';

/** An object whose methods are the tasks that a worker can run. */
type TaskSet<Tasks> = { [Name in keyof Tasks]: (...parameters: never[]) => unknown };

export interface TaskRequest {
  name: string;
  parameters: unknown[];
}

export type WorkerReport = { finished: false } | { finished: true; result: unknown };

interface Job extends TaskRequest {
  resolve(result: unknown): void;
  reject(reason: unknown): void;
}

/** Hands tasks, in order, to whichever thread is free. Threads start when there is work for them. */
export class WorkerPool<Tasks extends TaskSet<Tasks>> {
  readonly size: number;
  /** Called when a running task reports a step. */
  onStep: () => void = () => {};
  private readonly entry: string;
  private readonly setup: unknown;
  private readonly workers: Worker[] = [];
  private readonly running = new Map<Worker, Job>();
  private readonly waiting: Job[] = [];
  private stopped: { reason: unknown; exits: Promise<unknown> } | undefined;

  /** `entry` names the workers' module among the `imports` of package.json. Each gets `setup` as its `workerData`. */
  constructor(size: number, entry: string, setup: unknown) {
    this.size = size;
    this.entry = entry;
    this.setup = setup;
  }

  run<Name extends keyof Tasks & string>(
    name: Name,
    ...parameters: Parameters<Tasks[Name]>
  ): Promise<ReturnType<Tasks[Name]>> {
    if (this.stopped) return Promise.reject(this.stopped.reason);
    return new Promise((resolve, reject) => {
      this.waiting.push({ name, parameters, resolve: resolve as Job['resolve'], reject });
      this.dispatch();
    });
  }

  /** Ends the threads. Tasks that are not done, and any later ones, fail with `reason`. */
  async stop(reason: unknown = new OnyxError('CLOSED', 'The build of the index was stopped.')): Promise<void> {
    this.stopped ??= { reason, exits: Promise.all(this.workers.map((worker) => worker.terminate())) };
    for (const job of [...this.running.values(), ...this.waiting.splice(0)]) job.reject(reason);
    this.running.clear();
    await this.stopped.exits;
  }

  private dispatch(): void {
    while (this.waiting.length > 0 && this.running.size < this.size) {
      const worker = this.workers.find((candidate) => !this.running.has(candidate)) ?? this.spawn();
      const job = this.waiting.shift() as Job;
      this.running.set(worker, job);
      worker.ref();
      worker.postMessage({ name: job.name, parameters: job.parameters } satisfies TaskRequest);
    }
  }

  private spawn(): Worker {
    // The parent's flags may not suit a worker: --input-type, for one, makes it refuse a file.
    const options = { workerData: this.setup, execArgv: [] };
    const worker = new Worker(createRequire(import.meta.url).resolve(this.entry), options);
    worker.on('message', (report: WorkerReport) => this.receive(worker, report));
    worker.on('error', (error) => this.stop(error));
    worker.on('exit', () => this.stop(new Error('A thread that was building the index ended early.')));
    this.workers.push(worker);
    return worker;
  }

  private receive(worker: Worker, report: WorkerReport): void {
    if (this.stopped) return;
    try {
      if (report.finished) this.finish(worker, report.result);
      else this.onStep();
    } catch (error) {
      void this.stop(error);
    }
  }

  private finish(worker: Worker, result: unknown): void {
    this.running.get(worker)?.resolve(result);
    this.running.delete(worker);
    // An idle thread must not keep the process alive.
    worker.unref();
    this.dispatch();
  }
}
