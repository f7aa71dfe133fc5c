import { graphKind } from './graph/kind.js';
import type { IndexKind } from './index-kind.js';

/** Every index that a collection can grow into, by the name that settings give it. */
export const INDEXES = { graph: graphKind } satisfies Record<string, IndexKind>;

export type IndexName = keyof typeof INDEXES;
