/** How distance is measured: 1 − cosine, Euclidean (not squared), or minus the dot product. Lower is nearer. */
export type Metric = 'cosine' | 'l2' | 'dot';

/**
 * What a filter field holds: one string, number or boolean that is compared for equality (`keyword`), a list of them
 * (`tags`), a number, a boolean, or an ISO 8601 date or time (`datetime`).
 */
export type FieldType = 'keyword' | 'tags' | 'number' | 'boolean' | 'datetime';

/** The index of a large collection: hints in memory, scanned cell by cell; or the paper's graph. */
export type IndexName = 'cells' | 'graph';

/** How each number of a vector is stored: in 4 bytes, in 2, or in 1 with a scale for each vector. */
export type VectorType = 'float32' | 'float16' | 'int8';

/** Whether each record is padded to `maxRecordBytes`, or compressed and stored beside others in pages. */
export type RecordLayout = 'padded' | 'packed';

/** Finite numbers, in an array or a typed array. They are stored as the collection's `vectorType`. */
export type Vector = ArrayLike<number>;

/** A non-empty, well-formed string. A safe integer stands for its decimal string. */
export type Id = string | number;

/** A JSON object. A `Date` in it is stored as its ISO string. */
export type Metadata = Record<string, unknown>;

/** A vector that is mostly zeros, as the places and the values of the rest. */
export interface SparseVector {
  /** Whole numbers below 2^32, each at most once, in any order. */
  indices: ArrayLike<number>;
  /** One for each index. They are stored as float32. */
  values: ArrayLike<number>;
}

/** The language whose endings a text index strips. With `none`, words must match as they are written. */
export type TextLanguage =
  | 'english'
  | 'danish'
  | 'dutch'
  | 'finnish'
  | 'french'
  | 'german'
  | 'hungarian'
  | 'italian'
  | 'norwegian'
  | 'portuguese'
  | 'romanian'
  | 'russian'
  | 'spanish'
  | 'swedish'
  | 'none';

/** What a text index covers. */
export interface TextIndexSettings {
  /** Default `english`. Words of any other language can still be found as they are written. */
  language?: TextLanguage;
  /** The metadata fields whose words are indexed, as one text. `$text` is the record's own text, and the default. */
  fields?: readonly string[];
}

/** A record to store. */
export interface NewRecord {
  /** Unique within its collection. */
  id: Id;
  /** As long as the collection's `dimensions`. */
  vector: Vector;
  /** Any string. It comes back exactly. */
  text?: string;
  /** Its declared filter fields must hold values of their types. */
  metadata?: Metadata;
  /** Its sparse vectors, by names that `sparseVectors` declares. Each entry takes 8 of `maxRecordBytes`. */
  sparse?: Record<string, SparseVector>;
}

/** A record to import. One with no id is numbered, from 0, by a counter that the collection keeps. */
export interface ImportRecord extends Omit<NewRecord, 'id'> {
  /** Leave it out to have the record numbered. */
  id?: Id;
}

/** A stored record. `text` and `metadata` are absent if it was given none. */
export interface StoredRecord {
  /** A string, even if it was given as a number. */
  id: string;
  /** As it was given, rounded to the collection's `vectorType`, and not normalised. */
  vector: Float32Array;
  /** Exactly as it was given. */
  text?: string;
  /** As JSON keeps it. */
  metadata?: Metadata;
  /** Its sparse vectors, if it has any, each sorted by index. */
  sparse?: Record<string, { indices: number[]; values: number[] }>;
}

/** A stored record whose vector is there only if it was asked for. */
export interface PartialRecord extends Omit<StoredRecord, 'vector'> {
  /** Present under `withVector`. */
  vector?: Float32Array;
}

/** A search result. */
export interface Hit extends PartialRecord {
  /** Exact, by the collection's metric. */
  distance: number;
}

/** A change to a record's vector, text or metadata. */
export interface RecordUpdate {
  /** The record to change. A missing one is passed over. */
  id: Id;
  /** The new vector. */
  vector?: Vector;
  /** The new text; `null` removes it. */
  text?: string | null;
  /** Top-level metadata keys to set. The others stay. */
  metadata?: Metadata;
  /** Top-level metadata keys to remove first, or `true` for all of them. */
  unset?: string[] | true;
  /** Makes the new metadata from a copy of what the other changes leave. No write comes between. If it throws, the call is refused. */
  edit?: (metadata: Metadata) => Metadata;
  /** Sparse vectors to set, or with `null` to remove. The others stay. `null` in place of them removes all. */
  sparse?: Record<string, SparseVector | null> | null;
}

/**
 * A condition in MongoDB's manner, on declared filter fields and on `$id`: `{ field: value }`,
 * `$eq $ne $in $nin $gt $gte $lt $lte $exists $empty $elemMatch`, and `$and $or $atLeast $not`. Under `autoFilter` it may
 * name any path, and use `$size $contains $words $geoWithin` too.
 */
export type Filter = Record<string, unknown>;

/** How hard a search works. The host sees these numbers. */
export interface Effort {
  /**
   * Under `cells`, it scales `scan` and `rerank`. Under `graph`, the nodes read (the paper's L); if `rerank` and `beam`
   * are as large, their reads would change nothing, and are left out.
   */
  candidates: number;
  /** Full vectors read (the paper's L_prn). */
  rerank: number;
  /** Graph nodes read in one round (the paper's W). It does nothing under `cells`. */
  beam: number;
  /** Hints scored in memory, under `cells`. */
  scan?: number;
}

/** What `search` takes. The effort that is not given is the collection's. */
export interface SearchOptions extends Partial<Effort> {
  /** How many hits to return. Default 10. */
  k?: number;
  /** Only records that match are hits. */
  filter?: Filter;
  /** Whether hits carry their vectors. Default false. */
  withVector?: boolean;
}

/** What `get` takes. */
export interface GetOptions {
  /** Whether records carry their vectors. Default true; false saves a read for each. */
  withVector?: boolean;
}

/** An order for `list`. Records that have no value come last. A list counts as its first value in the order. */
export interface OrderBy {
  /** A number or datetime field. Under `autoFilter`, any path, or `$id`: whole numbers by value, and then other ids. */
  field: string;
  /** Default `asc`. */
  direction?: 'asc' | 'desc';
  /** The value or id to start from, itself included. Records with no value of its type from there on are left out. */
  from?: number | string | Date;
}

/** What `list` takes. */
export interface ListOptions extends GetOptions {
  /** Only records that match are listed. */
  filter?: Filter;
  /** How many records to read. Default 100. */
  limit?: number;
  /** The order of the records. By default it is arbitrary. */
  orderBy?: OrderBy;
  /** The `next` of the page before. */
  after?: string;
}

/** What `facets` takes. */
export interface FacetOptions {
  /** Only records that match are counted. */
  filter?: Filter;
  /** How many values to return. Each costs a read. Default 10. */
  limit?: number;
}

/** One value of a field. */
export interface Facet {
  /** As the records hold it. */
  value: string | number | boolean;
  /** How many records have it. */
  count: number;
}

/** What `searchGroups` takes. */
export interface GroupOptions extends Omit<SearchOptions, 'k'> {
  /** The path whose strings and numbers name the groups. A record with several is in each of their groups. */
  groupBy: string;
  /** How many groups to return. Each costs two searches. Default 10. */
  groups?: number;
  /** The most hits in one group. Default 3. */
  groupSize?: number;
}

/** The nearest records that share one value. */
export interface Group {
  /** What they have at `groupBy`. */
  value: string | number;
  /** Nearest first. */
  hits: Hit[];
}

/** What `updateWhere` takes. */
export interface UpdateWhereOptions {
  /** The most records that may match. The call always costs this many updates, or one for each slot. Default 100. */
  limit?: number;
}

/** What `export` takes. */
export interface ExportOptions {
  /** Only records that match are exported. */
  filter?: Filter;
}

/** What `list` returns. */
export interface Page<Item = StoredRecord> {
  /** At most `limit` of them. */
  records: Item[];
  /** An opaque cursor, or undefined on the last page. It is 24 hexadecimal digits, unless the list has an `orderBy`. */
  next: string | undefined;
}

/** Changes that are applied in this order, as one commit. */
export interface WriteBatch {
  /** A filter whose matches are deleted. */
  deleteWhere?: Filter;
  /** Ids to delete. */
  delete?: readonly Id[];
  /** Records to add or replace. */
  upsert?: readonly NewRecord[];
}

/** What `write` returns. */
export interface WriteResult {
  /** How many records `deleteWhere` and `delete` removed. */
  deleted: number;
}

/** What `import` takes. */
export interface ImportOptions {
  /** Reports each phase of the import. */
  onProgress?: (progress: Progress) => void;
  /** How many records to expect. It gives progress a total, and lets a job that is too large be refused at once. */
  count?: number;
  /**
   * Ready-made edges for an import into a new collection, which then skips the graph build: row `i` lists the
   * neighbours of record `i`, by their positions in the input.
   */
  graph?: Iterable<ArrayLike<number>> | AsyncIterable<ArrayLike<number>>;
  /** Stops the import, which then changes nothing and rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** What `createCollection` takes. The host may learn all of it but the contents of `properties`. */
export interface CollectionSettings {
  /** The length of every vector. It cannot change. */
  dimensions: number;
  /** Default `cosine`. */
  metric?: Metric;
  /** Default `cells`, or `graph` if `degree` or `pruningHintBytes` is given. */
  index?: IndexName;
  /** Default `float32`. Vectors come back as stored, and distances are exact for those. */
  vectorType?: VectorType;
  /** Default `padded`. `packed` is far smaller for uneven text, and shows the host coarse totals of the records' sizes. */
  recordLayout?: RecordLayout;
  /** The most that a record's id, text and metadata (as JSON) take together, in UTF-8. Default 4096, or 65,536 if packed. */
  maxRecordBytes?: number;
  /** The metadata fields that filters may use. Dots reach into nested objects. */
  filterFields?: Record<string, FieldType>;
  /** The most values in one `tags` field of one padded record. Default 16. */
  maxTags?: number;
  /** Keeps an index of the records' words in memory, for `query`. Default false. */
  textIndex?: boolean | TextIndexSettings;
  /** The names of the sparse vectors that a record may have. With `idf`, a query weighs each index by its rarity. */
  sparseVectors?: Record<string, { idf?: boolean }>;
  /**
   * Lets filters use any path into the metadata, declared or not. Memory then holds the metadata, but of a string over 256
   * bytes only a hash, unless it lies under one of the paths in `text`. The host sees a coarse total. Default false.
   */
  autoFilter?: boolean | { text: readonly string[] };
  /** A small JSON object of the caller's own, kept encrypted. */
  properties?: Metadata;
  /** A fixed number of records, which hides growth. By default capacity grows as needed. */
  capacity?: number;
  /** Bytes of memory to use while serving. The default follows from capacity and dimensions. */
  memory?: number;
  /** Bytes of each vector's hint, which is held in memory. */
  hintBytes?: number;
  /** Under `graph`, the bytes of each vector's pruning hint, which lies on disk beside its edges. */
  pruningHintBytes?: number;
  /** Under `graph`, the edges of each node. Default 32. */
  degree?: number;
  /** The effort of a search that names none. `tune` sets it. */
  effort?: Partial<Effort>;
}

/** What `configure` takes: any setting but `dimensions` and `metric`. `null` returns one to its default. */
export type SettingChanges = {
  [Name in Exclude<keyof CollectionSettings, 'dimensions' | 'metric'>]?: CollectionSettings[Name] | null;
};

/** A collection's settings with the fixed defaults filled in. Those still absent are chosen as it grows. */
export interface Settings extends CollectionSettings {
  /** How distance is measured. */
  metric: Metric;
  /** The most bytes of a record's id, text and metadata together. */
  maxRecordBytes: number;
  /** The metadata fields that filters can use. */
  filterFields: Record<string, FieldType>;
  /** The most values in one `tags` field. */
  maxTags: number;
  /** Your own JSON about the collection. */
  properties: Metadata;
  /** The most edges of a graph node. */
  degree: number;
}

/** What does the work on this machine. */
export interface Backend {
  /** The C addon, or its TypeScript twins. */
  kernels: 'native' | 'portable';
  /** How the trees are read and written. */
  io: 'io_uring' | 'threads';
  /** Whether the trees bypass the page cache, with `O_DIRECT`. */
  direct: boolean;
  /** What requests to the trees are aligned to. */
  alignmentBytes: number;
}

/** What a collection costs. All of it follows from public values. */
export interface Plan {
  /** `small` is held in memory and searched exactly; `graph` is served from the trees on disk, under either index. */
  mode: 'small' | 'graph';
  /** The records that there is room for. The host sees this number. */
  capacity: number;
  /** The default effort for `k` = 10. */
  effort: Effort;
  /** The hint sizes in use; 0 in a small collection. */
  hints: { hintBytes: number; pruningHintBytes: number };
  /**
   * The collection's own arrays and buffers, not Node's; and what a build needs on top, at the least. `textIndexBytes` is
   * the part of `usedBytes` that `textIndex` and `sparseVectors` take: an estimate, unless the collection is loaded.
   * `autoFilterBytes` is the same for `autoFilter`.
   */
  memory: {
    budgetBytes: number;
    usedBytes: number;
    buildBytes: number;
    textIndexBytes?: number;
    autoFilterBytes?: number;
  };
  /** The size of the snapshot, and of the trees in the cache. */
  disk: { vaultBytes: number; treeBytes: number };
  /** The average I/O of one search at the default effort, evictions included. */
  query: { requests: number; readBytes: number; writeBytes: number; rounds: number };
}

/** What `plan` takes: the settings of a collection, and its size. */
export interface PlanRequest extends CollectionSettings {
  /** How many records the collection will hold. */
  count: number;
  /** Their mean size, as `recordBytes` gives it. It sizes packed records. Default 1,024, or the largest if that is less. */
  meanRecordBytes?: number;
  /** The mean size of their ids and metadata, leaving out long strings. It sizes `autoFilter`. Default 64. */
  meanMetadataBytes?: number;
  /** The size of the largest. Padded records then take this much, unless `maxRecordBytes` is given. */
  largestRecordBytes?: number;
}

/** Work that makes a collection's next snapshot, while searches and writes go on. */
export type BackgroundTask = 'checkpoint' | 'growth' | 'training' | 'configure' | 'compact';

/** What a collection is doing in the background. */
export interface BackgroundWork {
  /** What it is. */
  task: BackgroundTask;
  /** An estimate from public sizes. It rises to `total`. */
  done: number;
  /** 100. */
  total: number;
}

/** What `info` returns. */
export interface CollectionInfo extends Plan {
  /** The collection's name. */
  name: string;
  /** Its settings as they stand. */
  settings: Settings;
  /** What does its work in this process. */
  backend: Backend;
  /** Present while the collection is being rewritten in the background. */
  background?: BackgroundWork;
  /** Present under paced timing. It counts for the whole database. */
  timing?: TimingCounts;
}

/** How paced timing has fared since the database was opened. */
export interface TimingCounts {
  /** The width of a tick. */
  tickMicroseconds: number;
  /** Stretches of work, each of which ended on a tick. */
  rounds: number;
  /** Those that missed their tick, and so showed the host roughly how long they took. A wider tick makes them fewer. */
  overruns: number;
}

/** What `tune` takes. */
export interface TuneOptions {
  /** The share of the true `k` nearest that a search should find, above 0 and at most 1. */
  recall: number;
  /** Default 10. */
  k?: number;
  /** Typical queries. By default stored vectors stand in, each left out of its own answer. */
  queries?: readonly Vector[];
  /** Reports the measuring. */
  onProgress?: (progress: Progress) => void;
}

/** What `tune` returns. */
export interface TuneResult {
  /** Whether any effort reached the recall. If none did, nothing is stored. */
  reached: boolean;
  /** The cheapest effort that reached it, or else the best one tried. */
  effort: Effort;
  /** The recall that was measured at that effort. */
  recall: number;
  /** Every effort that was tried. */
  curve: { effort: Effort; recall: number }[];
}

/** What `verify` read. */
export interface VerifyResult {
  /** The records that the collection holds. */
  records: number;
  /** Commits in the log since the last snapshot. */
  frames: number;
  /** Bytes read and authenticated. */
  bytes: number;
}

/** One step of long work. `done` rises to `total` within a phase; `total` is undefined while it is unknown. */
export interface Progress {
  /** What is being done. */
  phase: 'reading' | 'training' | 'linking' | 'writing' | 'loading' | 'verifying' | 'copying' | 'measuring';
  /** In the phase's own unit. */
  done: number;
  /** In the same unit. */
  total: number | undefined;
  /** Present if the step belongs to background work. */
  task?: BackgroundTask;
}

/** Something that an operator should know, though nothing failed. It holds no user data. */
export interface Notice {
  /** Stable, for programs. docs/operations.md says what to do. */
  code: 'NEW_ANCHOR' | 'ROLLBACK_ACCEPTED' | 'TORN_WRITE_DROPPED' | 'MANIFEST_REPAIRED' | 'CACHE_DISCARDED';
  /** For people. */
  message: string;
}
