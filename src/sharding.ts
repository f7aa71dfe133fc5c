// The parts of the library that shards and their router need beyond its public API. The package does not export them.
export { readingFilter } from './database/api/arguments.js';
export * from './database/api/sharding.js';
export { resultOf as recordBodyOf } from './database/commit/updates.js';
export { DEFAULT_PARAMETERS, slotsFor } from './database/planning/capacity.js';
export { admit, checkIds, checkRecord } from './database/schema/record.js';
export {
  bodyBytes,
  PaddedBody,
  RECORD_HEADER_BYTES,
  type RecordBody,
  writeBody,
} from './database/schema/record-body.js';
export { type CheckedUpdate, checkUpdates } from './database/schema/record-update.js';
export type { Settings as FullSettings } from './database/schema/settings.js';
export { checkSparse } from './database/schema/sparse.js';
export { VECTOR_TYPES } from './search/codecs/vector-types.js';
export { compareIds, compareValueCursors, cursorOfId, isValueCursor } from './search/filter/ordering.js';
export { rarityOf } from './search/text/scoring.js';
