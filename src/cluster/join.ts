// Opens a database that several processes share. This folder is the server's way to what the public API does not offer.
import { setTimeout as sleep } from 'node:timers/promises';
import { sha256 } from '../crypto/keys.js';
import type { OpenOptions } from '../database/api/handles.js';
import { open, openStandby } from '../database/open.js';
import type { Standby } from '../database/replica/standby.js';
import { hasCode } from '../errors.js';
import { Election } from './election.js';
import { Etcd } from './etcd.js';
import { EtcdAnchor } from './etcd-anchor.js';
import type { EtcdOptions } from './etcd-options.js';
import { Member } from './member.js';

export { openStandby, type Standby };

const WAIT_MS = 200;

export interface Joined {
  standby: Standby;
  member: Member;
  /** Closes the database, and then gives up the seat. */
  leave(): Promise<void>;
}

/** Of the processes that start together on an empty place, one makes the database. It has no id yet, so they meet by place. */
async function openOrCreate(location: string, options: OpenOptions, founders: Election): Promise<Standby> {
  const existing = (): Promise<Standby | undefined> =>
    openStandby(location, options).catch((error) => {
      if (hasCode(error, 'NOT_FOUND')) return undefined;
      throw error;
    });
  for (;;) {
    const term = await founders.campaign('');
    if (!term) {
      await sleep(WAIT_MS);
      continue;
    }
    try {
      const found = await existing();
      if (found) return found;
      await (await open(location, { ...options, create: true, anchor: term.anchor })).close();
      return await openStandby(location, options);
    } finally {
      await term.resign();
    }
  }
}

export async function join(
  location: string,
  options: OpenOptions,
  cluster: { etcd: EtcdOptions; leaseSeconds: number },
): Promise<Joined> {
  const etcd = new Etcd(cluster.etcd);
  const anchored = { ...options, create: false, anchor: new EtcdAnchor(etcd) };
  const founders = new Election(etcd, `place-${sha256(location).toString('hex', 0, 16)}`, cluster.leaseSeconds);
  const standby = await (options.readOnly
    ? openStandby(location, anchored)
    : openOrCreate(location, anchored, founders));
  const member = new Member(standby, new Election(etcd, standby.databaseId, cluster.leaseSeconds));
  const leave = (): Promise<void> => member.leave(() => standby.close()).finally(() => etcd.close());
  return { standby, member, leave };
}
