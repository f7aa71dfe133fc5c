/** The most that Onyx accepts. Beyond them a call is refused as `TOO_LARGE`, or as `BUSY` for `queuedCalls`. */
export const limits = Object.freeze({
  /** In one database. */
  collections: 1_000_000,
  dimensions: 16_384,
  maxRecordBytes: 1_048_576,
  /** An id, in UTF-8. */
  idBytes: 4096,
  /** A collection's name, in UTF-8. */
  nameBytes: 255,
  /** A collection's `properties`, as JSON. */
  propertiesBytes: 16_384,
  /** Levels of objects and arrays in metadata or a filter. */
  nesting: 64,
  filterFields: 64,
  maxTags: 1024,
  /** Operators in one filter. A list for `$in` counts as one. */
  filterConditions: 1024,
  /** Names in `sparseVectors`, and entries in one sparse vector. */
  sparseVectors: 16,
  sparseEntries: 65_536,
  /** Rankings in one query. */
  rankings: 32,
  /** `groups` in `searchGroups`. Times `groupSize`, it is at most `k`. */
  groups: 1000,
  degree: 256,
  capacity: 2_000_000_000,
  /** `k`, and `limit` in `list`. */
  k: 10_000,
  /** `candidates`, `rerank` and `beam`. */
  effort: 65_536,
  /** `scan`. */
  scan: 2_000_000_000,
  /** Calls waiting or running on one collection. */
  queuedCalls: 16_384,
} as const);
