import { type Command, Option } from 'commander';
import { absoluteLocation } from '../../location.js';
import { checkOptions, defaultOptions, type ServerOptions } from '../../server/options.js';
import { checkAsUsage, UsageError } from '../failure.js';
import { collect, parseCount, parseSize } from './arguments.js';
import { parsePort } from './cluster.js';
import { readPem } from './etcd.js';
import { addStorageOptions, parseFilterField, type SettingFlags, settingsOf } from './settings.js';

export interface ServerFlags extends SettingFlags {
  host: string;
  port: number;
  tlsCert?: string;
  tlsKey?: string;
  insecure?: boolean;
  allowHost?: string[];
  backupDir?: string;
  totalMemory?: number;
  preload?: boolean;
  logLevel: string;
  maxBodyBytes: number;
  maxReplyBytes: number;
  maxQueue: number;
  maxResults?: number;
  ignoreSparseVectors?: boolean;
  maxFilterUpdates: number;
}

/** A point has no text apart from its payload. These are the keys under which frameworks put it. */
const usualTextKeys = ['text', 'page_content', 'data', 'document'];

/** The flags that a server and a router share. */
export function addServerOptions(command: Command): Command {
  const { host, port, maxBodyBytes, maxReplyBytes, maxQueue, maxFilterUpdates } = defaultOptions;
  command
    .option('--host <address>', 'where to listen', host)
    .option('--port <n>', 'the port; 0 takes a free one', parsePort, port)
    .option('--tls-cert <file>', 'a certificate chain, in PEM')
    .option('--tls-key <file>', 'its private key, in PEM')
    .option('--insecure', 'listen beyond loopback without an API key or without TLS')
    .option('--allow-host <name>', 'a host name to answer to when there is no API key; repeatable', collect)
    .addOption(
      new Option('--log-level <level>', 'the least to log').choices(['debug', 'info', 'warn', 'error']).default('info'),
    )
    .option('--max-body-bytes <size>', "the largest request's body", parseSize, maxBodyBytes)
    .option('--max-reply-bytes <size>', "the most that one request's points could take", parseSize, maxReplyBytes)
    .option('--max-queue <n>', 'the most requests waiting or running', parseCount, maxQueue)
    .option('--max-results <n>', 'lower every larger limit to this, since all of a limit is read', parseCount)
    .option(
      '--max-filter-updates <n>',
      'the most points that a change by a filter may match; it always costs this many',
      parseCount,
      maxFilterUpdates,
    )
    .optionsGroup('For collections that clients create (packed, with automatic filters, by default):')
    .option('--auto-filter', 'filter on any payload key, also in a padded collection')
    .option('--text-index', 'index the words under text, page_content, data and document, for the library')
    .option('--filter-field <name:type>', 'a field to filter on without a payload index; repeatable', parseFilterField)
    .option('--max-record-bytes <size>', 'the most for an id and its payload; alone, it picks padded', parseSize)
    .option('--max-tags <n>', 'the most values in one keyword field of a point', parseCount)
    .option('--ignore-sparse-vectors', 'accept sparse vectors and drop them');
  return addStorageOptions(command);
}

export function serverOptionsOf(flags: ServerFlags, more: Partial<ServerOptions> = {}): ServerOptions {
  const options = { ...optionsIn(flags), ...more };
  checkAsUsage(() => checkOptions(options));
  return options;
}

function optionsIn(flags: ServerFlags): ServerOptions {
  const { host, port, maxBodyBytes, maxQueue, maxResults, maxFilterUpdates } = flags;
  return {
    host,
    port,
    apiKey: process.env.ONYX_API_KEY || undefined,
    readOnlyApiKey: process.env.ONYX_READ_ONLY_API_KEY || undefined,
    tls: readTls(flags),
    insecure: flags.insecure ?? false,
    allowedHosts: flags.allowHost ?? [],
    backupDirectory: flags.backupDir === undefined ? undefined : absoluteLocation(flags.backupDir),
    maxBodyBytes,
    maxReplyBytes: flags.maxReplyBytes,
    maxQueue,
    maxResults,
    maxFilterUpdates,
    ignoreSparseVectors: flags.ignoreSparseVectors ?? false,
    newCollections: { ...settingsOf(flags), ...(flags.textIndex && { textIndex: { fields: usualTextKeys } }) },
  };
}

function readTls({ tlsCert, tlsKey }: ServerFlags): ServerOptions['tls'] {
  if (tlsCert === undefined && tlsKey === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined) throw new UsageError('Give both --tls-cert and --tls-key.');
  return { cert: readPem(tlsCert), key: readPem(tlsKey) };
}
