// The entry of a build's worker threads. An error ends the thread, and the pool reports it.
import { parentPort, workerData } from 'node:worker_threads';
import type { TaskRequest, WorkerReport } from '../../training/worker-pool.js';
import { BuildTasks, type WorkerSetup } from './tasks.js';

function report(message: WorkerReport): void {
  parentPort?.postMessage(message);
}

const tasks = new BuildTasks(workerData as WorkerSetup, () => report({ finished: false }));

parentPort?.on('message', ({ name, parameters }: TaskRequest) => {
  report({ finished: true, result: Reflect.apply(tasks[name as keyof BuildTasks], tasks, parameters) });
});
