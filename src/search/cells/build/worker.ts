// The entry of a build's worker threads. An error ends the thread, and the pool reports it.
import { parentPort, workerData } from 'node:worker_threads';
import type { TaskRequest, WorkerReport } from '../../training/worker-pool.js';
import { CellTasks, type WorkerSetup } from './tasks.js';

const tasks = new CellTasks(workerData as WorkerSetup);

parentPort?.on('message', ({ name, parameters }: TaskRequest) => {
  const result = Reflect.apply(tasks[name as keyof CellTasks], tasks, parameters);
  parentPort?.postMessage({ finished: true, result } satisfies WorkerReport);
});
