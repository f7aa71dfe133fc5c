import { type Command, InvalidArgumentError } from 'commander';
import { defaultShardSeconds, leastShardSeconds } from '../../server/options.js';
import { checkAsUsage } from '../failure.js';
import { addExamples, collect, parseCount } from '../options/arguments.js';
import { addServerOptions, type ServerFlags, serverOptionsOf } from '../options/server.js';

interface Flags extends ServerFlags {
  shard: string[];
  shardTimeout: number;
}

export function addRouteCommand(program: Command): void {
  const command = program
    .command('route')
    .summary('serve the same API over several servers, as shards')
    .description(
      'Serve the API of "onyx serve" over several such servers, each of which holds a share of every collection. ' +
        'It keeps no state, so run as many as you like. Clients give it ONYX_API_KEY, and it gives the shards ' +
        'ONYX_SHARD_API_KEY, or else the same.',
    )
    .requiredOption('--shard <url>', 'a running "onyx serve"; repeat it for each, always in one order', collect)
    .option('--shard-timeout <seconds>', 'how long a silent shard is waited for', parseTimeout, defaultShardSeconds)
    .action(run);
  addExamples(addServerOptions(command), 'onyx route --shard http://127.0.0.1:6341 --shard http://127.0.0.1:6342');
}

function parseTimeout(text: string): number {
  const seconds = parseCount(text);
  if (seconds >= leastShardSeconds && seconds <= 86_400) return seconds;
  throw new InvalidArgumentError(`Give ${leastShardSeconds} seconds to a day.`);
}

async function run(flags: Flags): Promise<void> {
  const options = serverOptionsOf(flags);
  const apiKey = process.env.ONYX_SHARD_API_KEY || options.apiKey;
  const shards = { urls: flags.shard, apiKey, silenceMilliseconds: 1000 * flags.shardTimeout };
  const { checkShards } = await import('../../server/shards/router.js');
  checkAsUsage(() => checkShards(shards, options));
  const { route, untilStopped } = await import('../../server/serve.js');
  await untilStopped(flags.logLevel, (monitor) => route(shards, options, monitor));
}
