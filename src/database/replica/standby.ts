// A replica that can become the writer, and a replica again, while it stays open and its trees stay as they are. Someone
// else decides when: see src/cluster.
import { deriveKey } from '../../crypto/keys.js';
import { hasCode, OnyxError } from '../../errors.js';
import { bestEffort } from '../../promises.js';
import type { Anchor } from '../../vault/anchor.js';
import type { Vault } from '../../vault/vault.js';
import type { Database } from '../api/handles.js';
import type { Replica, ReplicaListener } from './replica.js';

export interface StandbyParts {
  replica: Replica;
  /** Opens the vault as any writer does: with its lock, and its repairs. */
  openAsWriter(key: Uint8Array, anchor: Anchor): Promise<{ vault: Vault; unlock: () => Promise<void> }>;
}

export function notTheWriter(): OnyxError {
  return new OnyxError('LOCKED', 'This server is not the writer at the moment. Try again.');
}

export class Standby {
  private readonly replica: Replica;
  private readonly vault: Vault;
  private unlock: (() => Promise<void>) | undefined;

  constructor(
    readonly database: Database,
    private readonly parts: StandbyParts,
  ) {
    this.replica = parts.replica;
    this.vault = parts.replica.manifest.vault;
  }

  get databaseId(): string {
    return this.vault.site.databaseId;
  }

  get isFollowing(): boolean {
    return !this.replica.term;
  }

  /** False too after a commit that ended in doubt. */
  get canWrite(): boolean {
    return !this.isFollowing && !this.vault.stopped;
  }

  get lagSeconds(): number {
    return this.replica.freshness.lagSeconds;
  }

  /** What keeps it from following now. */
  get failures(): unknown[] {
    return this.replica.freshness.failures;
  }

  listen(listener: ReplicaListener): void {
    this.replica.listener = listener;
  }

  catchUp(names: string[]): Promise<void> {
    return this.replica.catchUp(names);
  }

  /** A key that only those with the master key can have. */
  linkKey(salt: Uint8Array): Buffer {
    return deriveKey(this.vault.masterSecret, 'link', salt);
  }

  /** It reads no collection. Each becomes level with its log at its first write, or at the next poll. */
  async takeOver(anchor: Anchor): Promise<void> {
    const { replica, vault } = this;
    const opened = await this.parts.openAsWriter(vault.masterSecret.key, anchor);
    this.unlock = opened.unlock;
    await vault.takePlaceOf(opened.vault, () => {
      replica.term = {};
    });
    replica.listener.onChange();
  }

  /** A bucket's lock can be taken away, as by a writer that was paused while it opened. That stops this one's writes. */
  async checkLock(): Promise<void> {
    const { term } = this.replica;
    if (!term) return;
    await this.vault.site.storage.confirmLock?.().catch((error) => {
      if (hasCode(error, 'LOCKED') && term === this.replica.term) this.vault.stopWriting(notTheWriter);
    });
  }

  /** From this call on, nothing is committed. It settles when the writes under way have failed, and the lock is free. */
  async stepDown(): Promise<void> {
    const { replica } = this;
    replica.term = undefined;
    this.vault.stopWriting(notTheWriter);
    replica.manifest.forget();
    replica.isSteppingDown = true;
    await Promise.all([replica.host.pool.stopWriting(notTheWriter()), replica.host.whenSettled()]);
    await this.vault.whenIdle();
    replica.isSteppingDown = false;
    await this.release();
  }

  async close(): Promise<void> {
    await this.database.close().finally(() => this.release());
  }

  private async release(): Promise<void> {
    const { unlock } = this;
    this.unlock = undefined;
    await bestEffort(unlock?.());
  }
}
