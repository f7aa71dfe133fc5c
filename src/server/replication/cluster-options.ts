import { isIP } from 'node:net';
import { type EtcdOptions, etcdAnchor, OnyxError } from '../../index.js';

/** How servers share a database through etcd. */
export interface ClusterOptions {
  /** It is their anchor too. */
  etcd: EtcdOptions;
  /** How long a writer that has gone silent keeps its place. Default 5. */
  leaseSeconds?: number;
  /** The name or address by which the others reach this server. Default: the one that it listens on. */
  advertise?: string;
  /** The port for the others. Default: a free one. */
  peerPort?: number;
  /** Answers reads from what is there, without first asking etcd what is new. */
  staleReads?: boolean;
}

export const defaultLeaseSeconds = 5;
/** etcd grants no shorter lease, with its usual settings. */
const leastLeaseSeconds = 2;

function isWithin(value: number, least: number, most: number): boolean {
  return Number.isInteger(value) && value >= least && value <= most;
}

export function checkCluster(options: ClusterOptions): void {
  const {
    etcd,
    leaseSeconds = defaultLeaseSeconds,
    advertise = 'host',
    peerPort = 0,
    staleReads = false,
    ...rest
  } = options;
  const [unknown] = Object.keys(rest);
  const complaint = [
    unknown !== undefined && `cluster has no option "${unknown}".`,
    !isWithin(leaseSeconds, leastLeaseSeconds, 3600) && `The lease takes ${leastLeaseSeconds} to 3600 whole seconds.`,
    !isWithin(peerPort, 0, 65_535) && 'The port for peers must be from 0 to 65535.',
    !(isIP(advertise) || /^[\w.-]+$/.test(advertise)) &&
      'Advertise a host name or an address, with no scheme and no port.',
    typeof staleReads !== 'boolean' && 'staleReads must be true or false.',
  ].find(Boolean);
  if (complaint) throw new OnyxError('INVALID_ARGUMENT', complaint);
  etcdAnchor(etcd);
}
