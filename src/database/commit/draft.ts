import type { OnyxError } from '../../errors.js';
import type { Changes } from '../../vault/changes.js';

/** A write that has been worked out by reading alone. Nothing has changed yet. */
export interface Draft {
  changes: Changes;
  /** Records upserted, counted as submitted. */
  inserted: number;
  /**
   * Whether the new blocks replace ones that searches can reach. If not, they are written while searches go on, and only
   * memory changes under the exclusive lock.
   */
  overwrites: boolean;
  /** What the call returns. */
  count: number;
  /** A refusal that depends on a secret. The changes are then all padding, and this is thrown after their commit. */
  refusal: OnyxError | undefined;
}
