import type { Changes } from '../../vault/log/changes.js';

/** A write that has been worked out but not committed. Nothing that a call can reach has changed yet. */
export interface Draft {
  changes: Changes;
  /** Records upserted, counted as submitted. */
  inserted: number;
  /**
   * Whether the new blocks replace ones that searches can reach. If not, they are written while searches go on, and only
   * memory changes under the exclusive lock.
   */
  overwrites: boolean;
  /** Whether the slots or the pages have passed their rung, so that the collection should grow. */
  outgrown: boolean;
}
