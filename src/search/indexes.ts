import { cellsKind } from './cells/kind.js';
import { graphKind } from './graph/kind.js';
import type { IndexKind } from './index-kind.js';

/** Every index that a collection can grow into, by the name that settings give it. */
export const INDEXES = { cells: cellsKind, graph: graphKind } satisfies Record<string, IndexKind>;

export const INDEX_NAMES = Object.keys(INDEXES) as (keyof typeof INDEXES)[];
