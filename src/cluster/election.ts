// Who may write. The writer is whoever has created one key in etcd, under a lease that it keeps renewing. When the lease
// runs out, etcd removes the key, and the first to create it again is the next writer. The revision at which the key was
// created numbers the term.
//
// No clock here decides anything. A writer learns that it has been replaced from etcd, in the transaction of its next swap.
import { setTimeout as sleep } from 'node:timers/promises';
import { createdAt, type Etcd, type KeyValue, reading } from './etcd.js';
import { EtcdAnchor, writerKeyOf } from './etcd-anchor.js';

/** So that two renewals in a row may be lost. */
const RENEWALS_PER_LEASE = 4;

/** The writer, as etcd has it. */
export interface Seat {
  term: string;
  /** What it wants the others to know. */
  notice: string;
}

function seatOf(stored: KeyValue): Seat {
  return { term: stored.create_revision, notice: Buffer.from(stored.value ?? '', 'base64').toString() };
}

/** One process's time as the writer. It renews its lease until it resigns. */
export class Term {
  private readonly ended = new AbortController();

  constructor(
    private readonly etcd: Etcd,
    private readonly lease: { id: string; seconds: number },
    readonly number: string,
    /** It works during this term alone. */
    readonly anchor: EtcdAnchor,
  ) {
    void this.renew();
  }

  /** Lets the next writer in at once. If etcd cannot be told, the lease runs out by itself. It never fails. */
  async resign(): Promise<void> {
    this.ended.abort();
    await revoke(this.etcd, this.lease.id);
  }

  private async renew(): Promise<void> {
    const { signal } = this.ended;
    while (!signal.aborted) {
      const pause = sleep((1000 * this.lease.seconds) / RENEWALS_PER_LEASE, undefined, { signal });
      // A lease that has run out is noticed by its key, which is gone.
      await Promise.allSettled([pause, this.etcd.call('lease/keepalive', { ID: this.lease.id })]);
    }
  }
}

async function revoke(etcd: Etcd, id: string): Promise<void> {
  await etcd.call('lease/revoke', { ID: id }).catch(() => undefined);
}

export class Election {
  private readonly key: string;

  constructor(
    private readonly etcd: Etcd,
    subject: string,
    readonly leaseSeconds: number,
  ) {
    this.key = writerKeyOf(etcd, subject);
  }

  async seat(): Promise<Seat | undefined> {
    const [stored] = (await this.etcd.transact({ compare: [], success: [reading(this.key)], failure: [] })).found;
    return stored && seatOf(stored);
  }

  /** Takes the seat if it is empty. A lease that a lost reply leaves behind runs out by itself. */
  async campaign(notice: string): Promise<Term | undefined> {
    const { etcd, key, leaseSeconds: seconds } = this;
    const { ID: id } = await etcd.call<{ ID: string }>('lease/grant', { TTL: seconds });
    const { found } = await etcd.transact({
      compare: [createdAt(key, '0')],
      success: [{ request_put: { key, value: Buffer.from(notice).toString('base64'), lease: id } }, reading(key)],
      failure: [reading(key)],
    });
    // The lease tells who won, even if this request was a repeat and failed on the key of the first.
    const stored = found.at(-1);
    if (stored?.lease !== id) return void (await revoke(etcd, id));
    const revision = stored.create_revision;
    return new Term(etcd, { id, seconds }, revision, new EtcdAnchor(etcd, { key, revision }));
  }
}
