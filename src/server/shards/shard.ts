/**
 * One shard, as a router reaches it, and a call to all of them at once.
 */

import { Connection } from '../client/connection.js';
import { Failures } from '../failures.js';
import { Refusal } from '../refusal.js';
import { staleness } from './staleness.js';

export interface ShardOptions {
  /** The shards' URLs. Their order is fixed when the first collection is made. */
  urls: string[];
  /** The shards' full key. */
  apiKey: string | undefined;
  /** How long a shard may send nothing before it counts as down. */
  silenceMilliseconds: number;
}

export function nameOfShard(index: number, count: number): string {
  return `Shard ${index + 1} of ${count}`;
}

/** `onDown` is told each time that a shard cannot be used. */
export function connectShards({ urls, ...options }: ShardOptions, onDown: (index: number) => void): Connection[] {
  return urls.map((url, index) => {
    const unusable = (reason: string): Error => {
      onDown(index);
      const remedy = 'A write may have reached the other shards, and is safe to repeat.';
      return new Refusal('shard_down', `${nameOfShard(index, urls.length)} ${reason}. ${remedy}`);
    };
    return new Connection({ ...options, url, unusable, staleness });
  });
}

/** Waits for all the calls, even once one has failed: what follows must not begin sooner for that. */
export async function allAnswers<Result>(calls: Promise<Result>[]): Promise<Result[]> {
  const failures = new Failures();
  const answers = await Promise.all(calls.map((call) => failures.attempt(() => call, undefined as Result)));
  failures.throwFirst();
  return answers;
}
