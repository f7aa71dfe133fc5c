/**
 * `onyx route`: the server's own routes, over a database that is made of shards.
 */

import { OnyxError } from '../../index.js';
import { isLoopbackUrl } from '../../loopback.js';
import { Sessions } from '../calls/sessions.js';
import type { Connection } from '../client/connection.js';
import type { Service } from '../http/route.js';
import type { Monitor } from '../monitoring/monitor.js';
import { checkOptions, type ServerOptions } from '../options.js';
import { Refusal } from '../refusal.js';
import { type RunningServer, startService } from '../server.js';
import { RoutedCollections } from './routed-collections.js';
import { connectShards, nameOfShard, type ShardOptions } from './shard.js';
import { onEachShard, ShardedDatabase } from './sharded-database.js';
import { notingStaleness } from './staleness.js';

/** Every request goes to all of them. */
const mostShards = 256;

/** These are about one database's files or its master key. They are refused before anything is done, or deleted. */
const workOnEachShard = new Map([
  ['backup', 'backups'],
  ['rotate_key', 'rotating keys'],
  ['erase', 'erasure'],
  ['cluster', 'asking who the writer is'],
]);

function invalid(message: string): OnyxError {
  return new OnyxError('INVALID_ARGUMENT', message);
}

/** Returns the URL in one spelling. */
function checkShardUrl(text: string, isInsecure: boolean): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.username || url?.password)
    throw invalid("A shard's URL takes no user name or password. Its key goes in ONYX_SHARD_API_KEY.");
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.port === '0' || url.pathname.startsWith('//')) {
    throw invalid(`"${text}" is not a shard's URL. Give one like https://shard-0:6333.`);
  }
  if (url.protocol === 'http:' && !isInsecure && !isLoopbackUrl(url)) {
    throw invalid(`The host could read all that goes to ${url.origin}. Use https://, or add --insecure.`);
  }
  return url.origin + url.pathname.replace(/\/$/, '');
}

export function checkShards({ urls, apiKey }: ShardOptions, { insecure }: ServerOptions): void {
  if (!Array.isArray(urls) || urls.length === 0 || urls.length > mostShards)
    throw invalid(`A router takes 1 to ${mostShards} shards.`);
  const spelled = urls.map((url) => checkShardUrl(url, insecure));
  const repeated = spelled.find((url, index) => spelled.indexOf(url) < index);
  if (repeated) throw invalid(`The shard ${repeated} is given twice.`);
  if (apiKey !== undefined && !/^[ -~]+$/.test(apiKey)) throw invalid("The shards' API key must be printable ASCII.");
}

/** Anyone may ask, so those who ask together share one round of probes. */
function readinessOf(shards: Connection[]): () => Promise<void> {
  let probes: Promise<boolean[]> | undefined;
  return async () => {
    probes ??= Promise.all(shards.map((shard) => shard.isReady())).finally(() => {
      probes = undefined;
    });
    const index = (await probes).indexOf(false);
    if (index >= 0) throw new Refusal('not_ready', `${nameOfShard(index, shards.length)} is not ready.`);
  };
}

/** It starts whether or not the shards are up. */
export async function startRouter(
  shardOptions: ShardOptions,
  options: ServerOptions,
  monitor: Monitor,
): Promise<RunningServer> {
  checkOptions(options);
  checkShards(shardOptions, options);
  const shards = connectShards(shardOptions, (index) => monitor.log.warn({ shard: index + 1 }, 'cannot use a shard'));
  const database = new ShardedDatabase(shards);
  const checkReady = readinessOf(shards);
  const check = async (routeId: string): Promise<void> => {
    if (routeId === 'readyz') await checkReady();
    const work = workOnEachShard.get(routeId);
    if (work) throw onEachShard(work);
  };
  const collections = new RoutedCollections(database);
  const service: Service = {
    database,
    collections,
    monitor,
    options,
    sessions: new Sessions(),
    check,
    around: notingStaleness,
    phase: 'ready',
  };
  const router = await startService(service, async () => monitor.log.info('ready'));
  return { ...router, close: () => router.close().finally(() => database.close()) };
}
