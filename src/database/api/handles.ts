import type { IoEvent } from '../../disk/traced-disk.js';
import type { Anchor } from '../../vault/anchor.js';
import type { S3Options } from '../../vault/bucket/options.js';
import type { AuditOptions, AuditResult } from './audit-types.js';
import type { QueryHit, QueryOptions } from './query-types.js';
import type {
  BackgroundWork,
  CollectionInfo,
  CollectionSettings,
  ExportOptions,
  Facet,
  FacetOptions,
  Filter,
  GetOptions,
  Group,
  GroupOptions,
  Hit,
  Id,
  ImportOptions,
  ImportRecord,
  ListOptions,
  NewRecord,
  Notice,
  Page,
  PartialRecord,
  Progress,
  RecordUpdate,
  SearchOptions,
  SettingChanges,
  StoredRecord,
  TimingCounts,
  TuneOptions,
  TuneResult,
  UpdateWhereOptions,
  Vector,
  VerifyResult,
  WriteBatch,
  WriteResult,
} from './types.js';

/** What `open` takes. */
export interface OpenOptions {
  /** The master key: 32 bytes. It is never written under the database. */
  key: Uint8Array;
  /** Whether to make a new database where there is none. Default true; with false that is `NOT_FOUND`. */
  create?: boolean;
  /** Opens a replica, which takes no lock, writes nothing to the vault, and follows the writer. A write is refused. */
  readOnly?: boolean;
  /** Where the trees go: fast storage that may be wiped. Default: `cache` in the database directory; for a bucket, `~/.cache/onyx`. */
  cacheDir?: string;
  /** How to reach `s3://` locations, the database's and those of its backups. Default: by the `AWS_*` variables. */
  s3?: S3Options;
  /** Trusted storage that detects an older copy of the database, and lets a later process reuse the trees. */
  anchor?: Anchor;
  /** Opens a database that the anchor calls old, to restore a backup. The newer history is refused from then on. */
  acceptRollback?: boolean;
  /** Reuses the trees with no anchor's word for it. A host that replays them can then link searches across runs. */
  trustCache?: boolean;
  /** Bytes for all loaded collections. Beyond them the least recently used leave. Default: three quarters of the machine's. */
  memory?: number;
  /** Bytes that builds and compactions may use, on top of each collection's `memory`. Default: half the machine's. */
  workMemory?: number;
  /** With `'paced'`, requests and replies leave on ticks that do not follow the data. It is slower. Default `'unpaced'`. */
  timing?: 'unpaced' | 'paced';
  /** The width of those ticks, from 25 to 5,000. Default 25, or 250 with no addon. Widen it if rounds overrun. */
  tickMicroseconds?: number;
  /** Reports long work: loads, compactions, backups. */
  onProgress?: (progress: Progress) => void;
  /** Reports what was repaired or accepted, such as a torn write after a crash. */
  onNotice?: (notice: Notice) => void;
  /** Reports every request that the host sees. */
  onIo?: (event: IoEvent) => void;
}

/** What `backup` takes. */
export interface BackupOptions {
  /** Brings an earlier backup in that place up to date, by copying only what it lacks. An empty place gets a whole one. */
  incremental?: boolean;
  /** How to reach the backup's bucket. Default: as given to `open`. */
  s3?: S3Options;
}

/** What `rotateKey` takes. */
export interface RotateOptions {
  /**
   * The collections to rewrite under new keys of their own: all (the default), none, or those named. Unless it is all,
   * other calls go on, and the old master key can still read every collection until it is destroyed.
   */
  rewrite?: boolean | readonly string[];
}

/** What a database holds, and what of it is in memory. */
export interface DatabaseInfo {
  /** How many there are. */
  collections: number;
  /** How many of them are in memory. */
  loaded: number;
  /** `open`'s `memory`, and what counts against it. */
  memory: { budgetBytes: number; usedBytes: number };
  /** One item for each collection that has work in the background. */
  background: BackgroundWork[];
  /** Present under paced timing. */
  timing?: TimingCounts;
}

/** An open database. One process at a time writes to it. */
export interface Database {
  /** Present under paced timing. Runs a task that makes calls, and hides how long it works between and after them. */
  pace?<Result>(task: () => Promise<Result> | Result): Promise<Result>;
  /** Makes an empty collection. A name that is taken is `ALREADY_EXISTS`. */
  createCollection(name: string, settings: CollectionSettings): Promise<Collection>;
  /** An existing collection. Its data is read only when it is first used. */
  collection(name: string): Promise<Collection>;
  /** The collections' names, sorted. */
  listCollections(): Promise<string[]>;
  /** Deletes a collection and its files. A missing one is `NOT_FOUND`. */
  dropCollection(name: string): Promise<void>;
  /** Counts of collections, and their memory. It reads nothing. */
  info(): Promise<DatabaseInfo>;
  /** On a replica, makes every write that has been acknowledged visible. The writer has them all already. */
  refresh(): Promise<void>;
  /** Changes the master key. Destroying the old one then erases dropped collections, and what was deleted from rewritten ones. */
  rotateKey(key: Uint8Array, options?: RotateOptions): Promise<void>;
  /** Copies all collections, as of one moment, into a new or empty directory or `s3://bucket/prefix`, and verifies the copy. */
  backup(location: string, options?: BackupOptions): Promise<void>;
  /** Waits for calls in flight, stops background work, seals the trees so that the next open is quick, and releases the lock. */
  close(): Promise<void>;
}

/** Records of one vector size. Calls may overlap, and behave as if run one by one. Writes are durable on return. */
export interface Collection {
  /** The name that it was created under. */
  readonly name: string;
  /** The `min(k, matches)` nearest records, nearest first. Equal distances keep one order, whatever `k` is. */
  search(vector: Vector, options?: SearchOptions): Promise<Hit[]>;
  /** The best records by any of a vector, words and sparse vectors, best first. */
  query(options: QueryOptions): Promise<QueryHit[]>;
  /** The groups whose nearest records are nearest, in that order. It needs `autoFilter`. */
  searchGroups(vector: Vector, options: GroupOptions): Promise<Group[]>;
  /** The record for each id, or undefined. */
  get(ids: readonly Id[], options?: { withVector?: true }): Promise<(StoredRecord | undefined)[]>;
  /** The same, where vectors may be left out. */
  get(ids: readonly Id[], options: GetOptions): Promise<(PartialRecord | undefined)[]>;
  /** One page of records, by `orderBy` or in an arbitrary order. A cursor holds until a rotation rewrites every collection. */
  list(options?: ListOptions & { withVector?: true }): Promise<Page>;
  /** The same, where vectors may be left out. */
  list(options: ListOptions): Promise<Page<PartialRecord>>;
  /** How many records there are, or how many match the filter. */
  count(filter?: Filter): Promise<number>;
  /** The most common values at a path, most common first, with exact counts. It needs `autoFilter`. */
  facets(field: string, options?: FacetOptions): Promise<Facet[]>;
  /** Every record that matches, as of the first step of the iteration. It reads the vault alone, and all of it. */
  export(options?: ExportOptions): AsyncGenerator<StoredRecord, void, undefined>;
  /** Adds records, or replaces those with the same ids. */
  upsert(records: readonly NewRecord[]): Promise<void>;
  /** Changes vectors, text or metadata, and returns how many of the records existed. It never creates one. */
  update(updates: readonly RecordUpdate[]): Promise<number>;
  /** Makes one change to each record that matches, and returns how many did. More than `limit` is `TOO_LARGE`. */
  updateWhere(filter: Filter, change: Omit<RecordUpdate, 'id'>, options?: UpdateWhereOptions): Promise<number>;
  /** Returns how many of the records existed. */
  delete(ids: readonly Id[]): Promise<number>;
  /** Returns how many records matched. To delete all, pass `{ $id: { $exists: true } }`. */
  deleteWhere(filter: Filter): Promise<number>;
  /** Deletes and upserts as one commit. */
  write(batch: WriteBatch): Promise<WriteResult>;
  /** Adds any number of records as one commit, and returns how many it read. */
  import(records: Iterable<ImportRecord> | AsyncIterable<ImportRecord>, options?: ImportOptions): Promise<number>;
  /** Settings, sizes and back end. It loads nothing. */
  info(): Promise<CollectionInfo>;
  /** Changes settings, while other calls go on. A given `filterFields` or `properties` replaces the old one whole. */
  configure(changes: SettingChanges): Promise<void>;
  /** Measures recall against exact answers, and stores the cheapest effort that reaches it. The host sees that effort. */
  tune(options: TuneOptions): Promise<TuneResult>;
  /** Rewrites the collection under a new key, at the size that its records need unless `capacity` is fixed. Other calls go on. */
  compact(): Promise<void>;
  /** Reads and authenticates the whole vault. Damage is `CORRUPT`. */
  verify(): Promise<VerifyResult>;
  /** Searches a scratch copy of some of the vectors, and tests what the host saw. The collection is only read. */
  audit(options?: AuditOptions): Promise<AuditResult>;
}
