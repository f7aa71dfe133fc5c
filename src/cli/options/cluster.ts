import { type Command, InvalidArgumentError } from 'commander';
import { type ClusterOptions, defaultLeaseSeconds } from '../../server/replication/cluster-options.js';
import { UsageError } from '../failure.js';
import { parseCount } from './arguments.js';
import { etcdOf } from './etcd.js';
import type { OpenFlags } from './open.js';

/** What `addClusterOptions` parses to. */
export interface ClusterFlags extends OpenFlags {
  lease?: number;
  advertise?: string;
  peerPort?: number;
  staleReads?: boolean;
}

export function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a port from 0 to 65535.');
}

export function addClusterOptions(command: Command): Command {
  return command
    .optionsGroup('With --etcd, servers elect a writer and pass writes on to it:')
    .option(
      '--lease <seconds>',
      `how long a silent writer keeps its place (default: ${defaultLeaseSeconds})`,
      parseCount,
    )
    .option('--advertise <host>', 'where the other servers reach this one (default: --host, or its name)')
    .option('--peer-port <n>', 'the port for them (default: a free one)', parsePort)
    .option('--stale-reads', 'answer reads without first asking etcd what is new')
    .option('--no-preload', 'load collections when they are used, so a takeover may have to');
}

export function clusterOf(flags: ClusterFlags): ClusterOptions | undefined {
  const { lease: leaseSeconds, advertise, peerPort, staleReads } = flags;
  const etcd = etcdOf(flags);
  if (!etcd) {
    if ([leaseSeconds, advertise, peerPort].every((value) => value === undefined)) return undefined;
    throw new UsageError('--lease, --advertise and --peer-port need --etcd URL.');
  }
  if (flags.acceptRollback || flags.trustCache) {
    const remedy = 'To restore a backup, run "onyx verify" once with --accept-rollback and the same --etcd.';
    throw new UsageError(`Servers with --etcd take neither --accept-rollback nor --trust-cache. ${remedy}`);
  }
  return { etcd, leaseSeconds, advertise, peerPort, staleReads };
}
