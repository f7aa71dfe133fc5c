/**
 * The library's calls over HTTP, for a router and for the commands that take `--url`. Each is one message, posted to the
 * route of the access that it needs, and one message in reply. Both ends must be the same version of Onyx.
 */

import type { CollectionInfo, ErrorCode, Settings } from '../../index.js';
import type { Access } from '../access/access.js';
import { serverLimits } from '../options.js';

/** Raw writes and locks are for routers alone, since they pass by the rules that Qdrant's routes keep. */
export const accessByCall = {
  names: 'any',
  describe: 'read',
  search: 'read',
  query: 'read',
  get: 'read',
  list: 'read',
  count: 'read',
  facets: 'read',
  holders: 'read',
  export: 'read',
  startImport: 'write',
  feedImport: 'write',
  finishImport: 'write',
  renew: 'write',
  end: 'write',
  holdWrites: 'manage',
  holdSettings: 'manage',
  write: 'manage',
  update: 'manage',
  updateWhere: 'manage',
  create: 'manage',
  drop: 'manage',
  configure: 'manage',
  tune: 'manage',
  compact: 'manage',
  verify: 'manage',
  aliases: 'manage',
  changeAliases: 'manage',
} as const satisfies Record<string, Access>;

export type CallName = keyof typeof accessByCall;
export type CallAccess = (typeof accessByCall)[CallName];

/** In the path of a call that is about no one collection. */
export const noCollection = '-';

export function pathOfCall(access: CallAccess, name: string): string {
  return access === 'any' ? '/onyx/calls' : `/onyx/collections/${name}/calls/${access}`;
}

/** An export has a route of its own, since a replica must never pass one on: that would hold all of it in memory. */
export function pathOfExport(name: string): string {
  return `/onyx/collections/${name}/calls/export`;
}

/** Which part of a sharded collection a database holds. It is kept in the collection's `properties`, under `partProperty`. */
export interface Part {
  /** Ids are hashed under it to pick their shards. All the parts of one collection have the same. */
  key: string;
  /** From 0. */
  index: number;
  count: number;
}

export const partProperty = 'onyx:shard';

export function partOf({ properties }: Pick<Partial<Settings>, 'properties'>): Part | undefined {
  return properties?.[partProperty] as Part | undefined;
}

/** What the head of every call may have, beside that call's own arguments. */
export interface CallHead {
  call: CallName;
  /** Set by a router. The reply is then padded to the most that it could hold. */
  isPadded?: boolean;
  /** The part that the caller means, which the collection of this name must still be. */
  part?: Part;
  /** The import or the lock that the call belongs to. */
  session?: string;
}

/** A refusal that may depend on which shard holds an id travels inside a reply, whose size does not show it. */
export interface ReplyHead {
  error?: { code: ErrorCode; message: string };
}

export interface Description {
  info: CollectionInfo;
  /** Told to a router. */
  mayHaveBarePoints?: boolean;
}

/** How often a side that is waiting shows that it is still there. */
export const pulseMilliseconds = serverLimits.heartbeatMilliseconds;

/** The most that the rows of one message of an import take. */
export const importBatchBytes = 256 * 2 ** 20;
