/**
 * `onyx-ann/server`: what `onyx serve` and `onyx route` do, from a program. It reads no variable of the environment for its
 * API keys, and catches no signal.
 */

import { type CollectionSettings, OnyxError, type OpenOptions } from '../index.js';
import { absoluteLocation } from '../location.js';
import { Monitor } from './monitoring/monitor.js';
import { defaultOptions, defaultShardSeconds, leastShardSeconds, type ServerOptions } from './options.js';
import type { ClusterOptions } from './replication/cluster-options.js';
import { openAndServe, route } from './serve.js';
import type { RunningServer } from './server.js';

export type { ClusterOptions };

/** What a server and a router both take. The defaults are those of the commands' flags. */
export interface ServiceOptions {
  /** Default 127.0.0.1. Any address but loopback needs `apiKey` and `tls`, or `insecure`. */
  host?: string;
  /** Default 6333; 0 takes a free one. */
  port?: number;
  /** The key that clients must send. It also signs their tokens. */
  apiKey?: string;
  /** A second key, which can only read. */
  readOnlyApiKey?: string;
  /** A certificate chain and its private key, in PEM. */
  tls?: { cert: string | Uint8Array; key: string | Uint8Array };
  /** Goes without an API key or TLS beyond loopback. */
  insecure?: boolean;
  /** Host names to answer to when there is no API key. */
  allowedHosts?: readonly string[];
  /** The largest request's body. Default 32 MiB. */
  maxBodyBytes?: number;
  /** The most that one request's points could take. Default 1 GiB. */
  maxReplyBytes?: number;
  /** The most requests waiting or running. Default 1,024. */
  maxQueue?: number;
  /** Lowers every larger limit to this. */
  maxResults?: number;
  /** The most points that a change by a filter may match. It always costs this many. Default 1,000. */
  maxFilterUpdates?: number;
  /** Accepts sparse vectors, and drops them. */
  ignoreSparseVectors?: boolean;
  /** The settings of the collections that clients create. */
  newCollections?: Pick<
    CollectionSettings,
    'index' | 'vectorType' | 'recordLayout' | 'textIndex' | 'autoFilter' | 'filterFields' | 'maxRecordBytes' | 'maxTags'
  >;
  /** The least to log. Default `info`. */
  logLevel?: 'debug' | 'info' | 'warn' | 'error' | 'silent';
  /** Gets each line of the log, as JSON. By default they go to standard error. */
  onLog?: (line: string) => void;
}

/** What `startServer` takes: the options of `open`, the anchor among them, and the server's own. */
export interface StartServerOptions extends ServiceOptions, OpenOptions {
  /** The one directory, or `s3://` prefix, under which clients may ask for backups. */
  backupDirectory?: string;
  /** Loads every collection before the server is ready. */
  preload?: boolean;
  /** Shares the database with other servers, which elect a writer through etcd. That is then the anchor. */
  cluster?: ClusterOptions;
}

/** What `startRouter` takes. */
export interface StartRouterOptions extends ServiceOptions {
  /** The URLs of the shards, always in one order. */
  shards: readonly string[];
  /** The shards' API key. Default: `apiKey`. */
  shardApiKey?: string;
  /** How long a silent shard is waited for. Default 20. */
  shardTimeoutSeconds?: number;
}

/** A server or a router that is listening. */
export interface Server {
  /** Where it listens, with the port that it took. */
  readonly url: string;
  /** Settles once it has done its own loading. Requests are served before that, too. */
  readonly ready: Promise<void>;
  /** Answers the requests in hand, stops, and closes the database. */
  close(): Promise<void>;
}

const isWhole =
  (least: number, most = Number.MAX_SAFE_INTEGER) =>
  (value: unknown): boolean =>
    Number.isInteger(value) && (value as number) >= least && (value as number) <= most;
const isText = (value: unknown): boolean => typeof value === 'string' && value !== '';
const isFlag = (value: unknown): boolean => typeof value === 'boolean';
const isTexts = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const isObject = (value: unknown): boolean => typeof value === 'object' && value !== null;

type Rule = [isRight: (value: unknown) => boolean, what: string];
type Rules = Record<string, Rule>;

const count: Rule = [isWhole(1), 'a whole number of at least 1'];
const flag: Rule = [isFlag, 'true or false'];
const text: Rule = [isText, 'a string that is not empty'];
const serviceRules: Record<keyof ServiceOptions, Rule> = {
  host: text,
  port: [isWhole(0, 65_535), 'a whole number from 0 to 65535'],
  apiKey: text,
  readOnlyApiKey: text,
  tls: [
    (value) => isObject(value) && ['cert', 'key'].every((part) => Reflect.get(value as object, part)),
    '{ cert, key }',
  ],
  insecure: flag,
  allowedHosts: [isTexts, 'a list of names'],
  maxBodyBytes: count,
  maxReplyBytes: count,
  maxQueue: count,
  maxResults: count,
  maxFilterUpdates: count,
  ignoreSparseVectors: flag,
  newCollections: [isObject, 'an object'],
  logLevel: [
    (value) => ['debug', 'info', 'warn', 'error', 'silent'].includes(value as string),
    'debug, info, warn, error or silent',
  ],
  onLog: [(value) => typeof value === 'function', 'a function'],
};

/** Checks the options that have rules, and sets the others apart. No message quotes a value, since it may be a key. */
function split(given: object, moreRules: Rules): { options: ServerOptions; monitor: Monitor; others: object } {
  if (!isObject(given)) throw new OnyxError('INVALID_ARGUMENT', 'Expected an object of options.');
  const rules: Rules = { ...serviceRules, ...moreRules };
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  const known = entries.filter(([name]) => Object.hasOwn(rules, name));
  for (const [name, value] of known) {
    if (!rules[name][0](value)) throw new OnyxError('INVALID_ARGUMENT', `${name} must be ${rules[name][1]}.`);
  }
  const { logLevel, onLog, ...options } = Object.fromEntries(known);
  return {
    options: { ...defaultOptions, ...options },
    monitor: new Monitor(logLevel, onLog && { write: (line) => onLog(line.trimEnd()) }),
    others: Object.fromEntries(entries.filter(([name]) => !Object.hasOwn(rules, name))),
  };
}

function closingOnce({ url, ready, close }: RunningServer): Server {
  let closed: Promise<void> | undefined;
  return {
    url,
    ready,
    close() {
      closed ??= close();
      return closed;
    },
  };
}

/** Opens the database at `location`, or makes one, and serves it over Qdrant's REST API. */
export async function startServer(location: string, options: StartServerOptions): Promise<Server> {
  const {
    options: own,
    monitor,
    others,
  } = split(options, { backupDirectory: text, preload: flag, cluster: [isObject, 'an object'] });
  const backupDirectory = own.backupDirectory && absoluteLocation(own.backupDirectory);
  return closingOnce(await openAndServe(location, others as OpenOptions, { ...own, backupDirectory }, monitor));
}

/** Serves the same API over several servers, as shards. It starts whether or not they are up. */
export async function startRouter(options: StartRouterOptions): Promise<Server> {
  const {
    options: own,
    monitor,
    others,
  } = split(options, {
    shards: [isTexts, 'a list of URLs'],
    shardApiKey: text,
    shardTimeoutSeconds: [isWhole(leastShardSeconds, 86_400), `a whole number from ${leastShardSeconds} to 86400`],
  });
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw new OnyxError('INVALID_ARGUMENT', `startRouter has no option "${unknown}".`);
  const { shards, shardApiKey = own.apiKey, shardTimeoutSeconds = defaultShardSeconds } = options;
  const shardOptions = {
    urls: [...(shards ?? [])],
    apiKey: shardApiKey,
    silenceMilliseconds: 1000 * shardTimeoutSeconds,
  };
  return closingOnce(await route(shardOptions, own, monitor));
}
