// Which anchor guards a database's commits, and what becomes of a rollback.
import type { Clock } from '../clock/clock.js';
import { type Anchor, memoryAnchor } from '../vault/anchor.js';
import { type Custody, WriteBrake } from '../vault/custody.js';
import { invalid } from './api/arguments.js';
import type { OpenOptions } from './api/handles.js';
import type { Notice } from './api/types.js';
import { pacedAnchor } from './timing/options.js';

/** By path, so that a copy of a database, which has the same id, is not held against the original. */
const defaultAnchors = new Map<string, Anchor>();

/**
 * With no anchor of the caller's, one in memory vouches for the seals of this process. It cannot know of a rollback in
 * general, so it never refuses one, and has nothing to say about it.
 */
export function custodyOf(
  directory: string,
  options: OpenOptions,
  notify: (notice: Notice) => void,
  clock?: Clock,
): Custody {
  const { anchor } = options;
  const brake = new WriteBrake();
  if (anchor === undefined) {
    const own = defaultAnchors.get(directory) ?? memoryAnchor();
    defaultAnchors.set(directory, own);
    const notifyOfFiles = (notice: Notice): void => {
      if (notice.code !== 'NEW_ANCHOR' && notice.code !== 'ROLLBACK_ACCEPTED') notify(notice);
    };
    return { anchor: own, acceptRollback: true, notify: notifyOfFiles, brake };
  }
  if (typeof anchor?.read !== 'function' || typeof anchor.compareAndSwap !== 'function') {
    throw invalid('anchor must have read and compareAndSwap methods, as fileAnchor(path) does.');
  }
  return {
    anchor: clock ? pacedAnchor(anchor, clock) : anchor,
    acceptRollback: options.acceptRollback === true,
    notify,
    brake,
  };
}
