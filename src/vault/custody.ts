import { OnyxError } from '../errors.js';
import type { ElectingAnchor } from './anchor.js';

export interface VaultNotice {
  code: 'NEW_ANCHOR' | 'ROLLBACK_ACCEPTED' | 'TORN_WRITE_DROPPED' | 'MANIFEST_REPAIRED';
  message: string;
}

/** What the manifest and the logs share in guarding commits. */
export interface Custody {
  anchor: ElectingAnchor;
  acceptRollback: boolean;
  notify: (notice: VaultNotice) => void;
  brake: WriteBrake;
}

/**
 * Stops all commits once one has ended in doubt. After a failed sync the kernel may drop the data and report the next
 * sync as a success, so only a fresh open can learn what the disk holds.
 */
export class WriteBrake {
  private failure: { cause: unknown } | undefined;
  /** Set in a replica, which is stopped with no failure. It makes the error for a write. */
  refusal: (() => OnyxError) | undefined;

  get engaged(): boolean {
    return this.failure !== undefined || this.refusal !== undefined;
  }

  check(): void {
    if (this.refusal) throw this.refusal();
    if (!this.failure) return;
    throw new OnyxError('IO', 'An earlier commit failed, so writes have stopped. Reopen the database.', this.failure);
  }

  /** Runs a step whose failure leaves a commit in doubt. */
  async guard(step: () => Promise<void>): Promise<void> {
    try {
      await step();
    } catch (cause) {
      this.failure ??= { cause };
      throw cause;
    }
  }
}
