// The outside of a runner.
import { once } from 'node:events';
import { start } from '../jobs/run.js';
import type { WriteLoad } from '../live/write-loads.js';
import type { Calls, Load, RunnerJob } from './runner.js';

/** Make one call at a time. */
export interface Runner extends Calls {
  close(): Promise<void>;
}

export async function startRunner(job: RunnerJob, isPinned: boolean): Promise<Runner> {
  const child = start('serveTurns', job, { isPinned });
  const ended = once(child, 'close');
  const nextReply = async <Reply>(): Promise<Reply> => {
    const [message] = await Promise.race([once(child, 'message'), ended.then(() => [])]);
    if (!message) throw new Error(`The process of ${job.name} on ${job.place.set.name} failed.`);
    return message.reply;
  };
  const ask = <Reply>(call: keyof Calls, load?: Load | WriteLoad, seconds?: number): Promise<Reply> => {
    child.send({ call, load, seconds });
    return nextReply();
  };
  await nextReply();
  return {
    describe: () => ask('describe'),
    recall: (load) => ask('recall', load),
    time: (load, seconds) => ask('time', load, seconds),
    profile: (load, seconds) => ask('profile', load, seconds),
    timeUpserts: (load, seconds) => ask('timeUpserts', load, seconds),
    profileUpserts: (load, seconds) => ask('profileUpserts', load, seconds),
    async close() {
      if (child.connected) child.send({ call: 'close' });
      await ended;
    },
  };
}

export async function withRunner<Result>(
  job: RunnerJob,
  isPinned: boolean,
  use: (runner: Runner) => Promise<Result>,
): Promise<Result> {
  const runner = await startRunner(job, isPinned);
  return use(runner).finally(() => runner.close());
}
