import { type CollectionSettings, limits, OnyxError, plan } from '../index.js';
import { isLoopback } from '../loopback.js';
import { type ClusterOptions, checkCluster } from './replication/cluster-options.js';

export interface ServerOptions {
  host: string;
  /** 0 takes any free port. */
  port: number;
  apiKey?: string;
  readOnlyApiKey?: string;
  /** A certificate chain and its private key, in PEM. */
  tls?: { cert: string | Buffer; key: string | Buffer };
  /** Allows an address other than loopback without an API key or without TLS. */
  insecure: boolean;
  /** Host names that a server with no API key answers to, besides `localhost` and bare addresses. */
  allowedHosts: string[];
  /** The one directory under which backups may be made. */
  backupDirectory?: string;
  /** Makes this one of several servers that elect a writer. */
  cluster?: ClusterOptions;
  maxBodyBytes: number;
  /** The most that the points of one request could take, were each as large as its collection allows. */
  maxReplyBytes: number;
  /** Requests that may be waiting or running at once. */
  maxQueue: number;
  /** Lowers every larger `limit` to this. */
  maxResults?: number;
  /** The most points that one change by a filter may match. It always costs this many. */
  maxFilterUpdates: number;
  ignoreSparseVectors: boolean;
  /** Loads every collection before the server is ready, in place of each when it is first used. */
  preload?: boolean;
  /** What a collection that a client creates is given, since Qdrant's API has no place for these. */
  newCollections: NewCollections;
}

export type NewCollections = Pick<
  CollectionSettings,
  'index' | 'vectorType' | 'recordLayout' | 'textIndex' | 'autoFilter' | 'filterFields' | 'maxRecordBytes' | 'maxTags'
>;

/** The library's default of 4 KiB is too small here: LlamaIndex's usual chunk is 7 KB, and mem0 hides a refused write. */
export const paddedRecordBytes = 16_384;

/** Whoever gives a record's size, or asks for padding, wants sizes hidden. Automatic filters would show a rung of them. */
export function withDefaults(given: NewCollections): NewCollections {
  const recordLayout = given.recordLayout ?? (given.maxRecordBytes === undefined ? 'packed' : 'padded');
  if (recordLayout === 'packed') return { ...given, recordLayout, autoFilter: given.autoFilter ?? true };
  return { ...given, recordLayout, maxRecordBytes: given.maxRecordBytes ?? paddedRecordBytes };
}

export const defaultOptions: Readonly<ServerOptions> = {
  host: '127.0.0.1',
  port: 6333,
  insecure: false,
  allowedHosts: [],
  maxBodyBytes: 32 * 1024 * 1024,
  maxReplyBytes: 1024 ** 3,
  maxQueue: 1024,
  ignoreSparseVectors: false,
  maxFilterUpdates: 1000,
  newCollections: {},
};

/** How long a router waits for a shard that sends nothing. One that is at work sends a pulse every five seconds. */
export const defaultShardSeconds = 20;
export const leastShardSeconds = 6;

/** The limits that no option changes. */
export const serverLimits = Object.freeze({
  /** Levels of objects and arrays in a body. */
  nesting: 64,
  /** Objects and lists in a body. Each takes far more memory than its two brackets. */
  containers: 1_000_000,
  listItems: 1_000_000,
  objectKeys: 65_536,
  /** One string in a body. The largest payload fits, even with all but ASCII written as escapes. */
  stringBytes: 4 * limits.maxRecordBytes,
  /** Conditions in one filter, as it was written. */
  filterConditions: 10_000,
  /** Ids and values in one filter. The library hashes them all without a pause. */
  filterValues: 50_000,
  /** Points or ids in one request. */
  batchPoints: 10_000,
  /** The numbers of the dense vectors that one request writes, those that its points lack included. */
  writtenNumbers: 2 ** 26,
  /** Keys in `with_payload`, or keys that a change removes, and the characters of all of them. */
  payloadKeys: 1024,
  payloadKeyCharacters: 65_536,
  /** Searches in one batch. */
  batchSearches: 1000,
  /** `offset` + `limit` of one search, and `limit` of a scroll. */
  results: limits.k,
  /** The same, summed over a batch. */
  batchResults: 50_000,
  /** Dense vectors of a collection. Each makes every point one record more. */
  denseVectors: 8,
  /** The numbers of one multivector, which then fills most of the largest record. */
  multivectorNumbers: 180_000,
  sparseEntries: 100_000,
  /** Prefetches of one query, at all levels together. */
  prefetches: 64,
  /** Vectors and ids that one recommendation or discovery names. */
  examples: 256,
  /** Operations in one batch of updates, and actions on aliases in one request. */
  batchOperations: 1000,
  /** MMR takes time in the square of this. */
  mmrCandidates: 1024,
  /** The bodies of all requests in the queue, as a multiple of the largest body. */
  queuedBodies: 8,
  /** For a whole request to arrive. */
  receiveMilliseconds: 120_000,
  /** For the next bytes of a body to arrive, and for a client to take the next bytes of a long reply. */
  bodyStallMilliseconds: 10_000,
  replyStallMilliseconds: 30_000,
  /** Between the signs of life of a slow request. Well under the time after which a client gives up on a silent server. */
  heartbeatMilliseconds: 5000,
  /** When the server stops: for all connections to end, and for them to end after the last reply. */
  drainMilliseconds: 30_000,
  flushMilliseconds: 2000,
});

/** For a name, Fastify would open a second listener, which a server that drains cannot reach. */
export function listeningHost({ host }: ServerOptions): string {
  return host === 'localhost' ? '127.0.0.1' : host;
}

/** Refuses options that are unsafe, or that would fail only once a client had come. */
export function checkOptions(options: ServerOptions): void {
  checkKeys(options);
  checkExposure(options);
  if (options.cluster) checkCluster(options.cluster);
  plan({ count: 1, dimensions: 1, ...withDefaults(options.newCollections) });
  if (options.maxFilterUpdates > serverLimits.batchPoints) {
    throw new OnyxError('INVALID_ARGUMENT', `--max-filter-updates can be at most ${serverLimits.batchPoints}.`);
  }
  if (options.maxResults !== undefined && options.maxResults > serverLimits.results) {
    throw new OnyxError('INVALID_ARGUMENT', `--max-results can be at most ${serverLimits.results}.`);
  }
}

function checkKeys({ apiKey, readOnlyApiKey }: ServerOptions): void {
  if ([apiKey, readOnlyApiKey].some((key) => key !== undefined && !/^[!-~]([ -~]*[!-~])?$/.test(key))) {
    const message = 'An API key travels in a header, so it must be printable ASCII with no space at either end.';
    throw new OnyxError('INVALID_ARGUMENT', message);
  }
  if (readOnlyApiKey !== undefined && (apiKey === undefined || apiKey === readOnlyApiKey)) {
    throw new OnyxError('INVALID_ARGUMENT', 'ONYX_READ_ONLY_API_KEY needs a different key in ONYX_API_KEY beside it.');
  }
}

function checkExposure({ host, apiKey, tls, insecure }: ServerOptions): void {
  if (insecure || isLoopback(host)) return;
  const missing = [];
  if (apiKey === undefined) missing.push('an API key (ONYX_API_KEY)');
  if (tls === undefined) missing.push('TLS (--tls-cert and --tls-key)');
  if (missing.length === 0) return;
  throw new OnyxError(
    'INVALID_ARGUMENT',
    `Listening on "${host}" needs ${missing.join(' and ')}, since the host can read and send whatever crosses the ` +
      'network. To go without, add --insecure.',
  );
}
