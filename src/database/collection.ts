import { Breather } from '../breather.js';
import { OnyxError } from '../errors.js';
import { Semaphore } from '../locks.js';
import { isPlainObject } from '../search/filter/condition.js';
import type { ManifestEntry } from '../vault/manifest/manifest.js';
import { listOf, readingFilter } from './api/arguments.js';
import type { AuditOptions, AuditResult } from './api/audit-types.js';
import type { Collection } from './api/handles.js';
import { IgnoredArguments } from './api/ignored-arguments.js';
import { limits } from './api/limits.js';
import type { Report } from './api/progress.js';
import type { QueryHit, QueryOptions } from './api/query-types.js';
import { COUNT_HOLDERS } from './api/sharding.js';
import type * as Public from './api/types.js';
import type { Batch } from './commit/batches.js';
import type { Calls } from './engine/calls.js';
import type { Engine, EngineParts, Together } from './engine/engine.js';
import type { EnginePool } from './engine/pool.js';
import type { Writer } from './engine/writer.js';
import { compact } from './operations/compact.js';
import { configure } from './operations/configure.js';
import { count } from './operations/count.js';
import { exportRecords } from './operations/export.js';
import { checkFacets, facets } from './operations/facets.js';
import { checkGet, get } from './operations/get.js';
import { checkImport, importRecords } from './operations/import.js';
import { info } from './operations/info.js';
import { checkList, list } from './operations/list.js';
import { query } from './operations/query.js';
import { checkQuery } from './operations/query-request.js';
import { checkSearch, search } from './operations/search.js';
import { checkGroups, searchGroups } from './operations/search-groups.js';
import { tune } from './operations/tune.js';
import { update } from './operations/update.js';
import { checkUpdateWhere, updateWhere } from './operations/update-where.js';
import { verify } from './operations/verify.js';
import { checkBatch, rowsOf, write } from './operations/write.js';
import type { Resources } from './planning/capacity.js';
import type { RecordSource } from './rewrite/spool.js';
import { storedLayout } from './schema/description.js';
import { type CheckedUpdate, checkUpdates } from './schema/record-update.js';
import type { Serving } from './serving/serving.js';
import type { Scanner } from './stored/scanner.js';

/** Each read in flight holds its buffers and its filter's result, and more of them would not share rounds any better. */
const READS_IN_FLIGHT = 32;

/** What a database lends to its collections' handles, which pass each operation the pieces that it uses. */
export interface Shared extends Pick<EngineParts, 'vault' | 'cache'> {
  calls: Calls;
  pool: EnginePool;
  resources: Resources;
  report: Report;
  /** Turns for passes that a burst over many collections could otherwise run all at once. */
  verifications: Semaphore;
  audits: Semaphore;
}

type Maybe = Public.PartialRecord | undefined;

/** The public face of a collection. Each method checks its arguments at once, takes a lock, and runs one operation. */
export class OpenCollection implements Collection {
  readonly name: string;
  // These are truly private, so that logging a collection never prints its keys.
  readonly #id: string;
  readonly #dimensions: number;
  readonly #shared: Shared;
  readonly #readers = new Semaphore(READS_IN_FLIGHT);
  readonly #breather = new Breather();
  readonly #ignored = new IgnoredArguments();
  readonly #batches: Together<Batch> = (writer, calls) => write(writer, this.#shared.resources, calls);
  readonly #updates: Together<CheckedUpdate[]> = (writer, calls) => update(writer, this.#shared.resources, calls);
  /** Updates with vectors cost more, so the others do not share their frames. */
  readonly #vectorUpdates: Together<CheckedUpdate[]> = (writer, calls) => this.#updates(writer, calls);
  #queued = 0;

  constructor(entry: ManifestEntry, shared: Shared) {
    this.name = entry.name;
    this.#id = entry.id;
    this.#dimensions = storedLayout(entry).settings.dimensions;
    this.#shared = shared;
  }

  async search(vector: Public.Vector, options: Public.SearchOptions = {}, ...extra: unknown[]): Promise<Public.Hit[]> {
    this.#ignored.warn('search', extra);
    const request = checkSearch(vector, options, this.#dimensions);
    return this.#read((serving) => search(serving, request));
  }

  async query(options: QueryOptions, ...extra: unknown[]): Promise<QueryHit[]> {
    this.#ignored.warn('query', extra);
    const request = checkQuery(options, this.#dimensions);
    return this.#read((serving) => query(serving, request));
  }

  async searchGroups(vector: Public.Vector, options: Public.GroupOptions): Promise<Public.Group[]> {
    const request = checkGroups(vector, options, this.#dimensions);
    return this.#read((serving) => searchGroups(serving, request));
  }

  get(ids: readonly Public.Id[], options?: { withVector?: true }): Promise<(Public.StoredRecord | undefined)[]>;
  get(ids: readonly Public.Id[], options: Public.GetOptions): Promise<Maybe[]>;
  async get(ids: readonly Public.Id[], options: Public.GetOptions = {}, ...extra: unknown[]): Promise<Maybe[]> {
    this.#ignored.warn('get', extra);
    const request = checkGet(ids, options);
    return this.#read((serving) => get(serving, request));
  }

  list(options?: Public.ListOptions & { withVector?: true }): Promise<Public.Page>;
  list(options: Public.ListOptions): Promise<Public.Page<Public.PartialRecord>>;
  async list(options: Public.ListOptions = {}, ...extra: unknown[]): Promise<Public.Page<Public.PartialRecord>> {
    this.#ignored.warn('list', extra);
    const request = checkList(options);
    return this.#read((serving) => list(serving, request));
  }

  async count(filter?: Public.Filter, ...extra: unknown[]): Promise<number> {
    this.#ignored.warn('count', extra);
    const condition = readingFilter(filter);
    return this.#read((serving) => count(serving, condition));
  }

  [COUNT_HOLDERS](name: string, indices: number[]): Promise<{ total: number; holders: number[] }> {
    return this.#read((serving) => serving.resident.terms.countHolders(name, indices));
  }

  async facets(field: string, options: Public.FacetOptions = {}): Promise<Public.Facet[]> {
    const request = checkFacets(field, options);
    return this.#read((serving) => facets(serving, request));
  }

  export(options?: Public.ExportOptions, ...extra: unknown[]): AsyncGenerator<Public.StoredRecord, void, undefined> {
    const { filter, ...unknown } = options ?? {};
    const isUnderstood = isPlainObject(options) && Object.values(unknown).every((value) => value === undefined);
    this.#ignored.warn('export', isUnderstood || options === undefined ? extra : [unknown, ...extra]);
    const { calls, vault, pool } = this.#shared;
    const scan = (): Promise<Scanner> => pool.use(this.#id, ({ reader }) => reader.scan());
    return exportRecords(scan, { calls, site: vault.site }, filter);
  }

  async upsert(records: readonly Public.NewRecord[], ...extra: unknown[]): Promise<void> {
    this.#ignored.warn('upsert', extra);
    await this.write({ upsert: listOf(records, 'records') });
  }

  async update(updates: readonly Public.RecordUpdate[], ...extra: unknown[]): Promise<number> {
    this.#ignored.warn('update', extra);
    const checked = checkUpdates(updates, this.#dimensions);
    const task = checked.some(({ vector }) => vector) ? this.#vectorUpdates : this.#updates;
    return this.#call((engine) => engine.writeTogether(task, checked, checked.length));
  }

  async updateWhere(
    filter: Public.Filter,
    change: Omit<Public.RecordUpdate, 'id'>,
    options: Public.UpdateWhereOptions = {},
  ): Promise<number> {
    const request = checkUpdateWhere(filter, change, options, this.#dimensions);
    return this.#write((writer) => updateWhere(writer, this.#shared.resources, request));
  }

  async delete(ids: readonly Public.Id[], ...extra: unknown[]): Promise<number> {
    this.#ignored.warn('delete', extra);
    return (await this.write({ delete: listOf(ids, 'ids') })).deleted;
  }

  async deleteWhere(filter: Public.Filter, ...extra: unknown[]): Promise<number> {
    this.#ignored.warn('deleteWhere', extra);
    return (await this.write({ deleteWhere: filter ?? {} })).deleted;
  }

  async write(batch: Public.WriteBatch, ...extra: unknown[]): Promise<Public.WriteResult> {
    this.#ignored.warn('write', extra);
    const checked = checkBatch(batch, this.#dimensions);
    return { deleted: await this.#call((engine) => engine.writeTogether(this.#batches, checked, rowsOf(checked))) };
  }

  async import(records: RecordSource, options: Public.ImportOptions = {}, ...extra: unknown[]): Promise<number> {
    this.#ignored.warn('import', extra);
    const { vault, cache, resources, report } = this.#shared;
    const request = checkImport(records, options, report);
    return this.#write(
      (writer) => importRecords(writer, { site: vault.site, cache, resources }, request),
      request.signal,
    );
  }

  info(...extra: unknown[]): Promise<Public.CollectionInfo> {
    this.#ignored.warn('info', extra);
    const { resources, cache, vault } = this.#shared;
    const parts = { parameters: resources.parameters, cache, vault };
    return this.#call(async (engine) => {
      const background = engine.backgroundWork;
      return { name: this.name, ...(await info(engine.reader, parts)), ...(background && { background }) };
    });
  }

  async configure(changes: Public.SettingChanges, ...extra: unknown[]): Promise<void> {
    this.#ignored.warn('configure', extra);
    return this.#rewrite((writer) => configure(writer, this.#shared.resources.parameters, changes));
  }

  async tune(options: Public.TuneOptions, ...extra: unknown[]): Promise<Public.TuneResult> {
    this.#ignored.warn('tune', extra);
    const { vault, report } = this.#shared;
    return this.#write((writer) => tune(writer, { random: vault.site.random, report }, options));
  }

  async compact(...extra: unknown[]): Promise<void> {
    this.#ignored.warn('compact', extra);
    return this.#rewrite(compact);
  }

  verify(...extra: unknown[]): Promise<Public.VerifyResult> {
    this.#ignored.warn('verify', extra);
    const { vault, report, verifications } = this.#shared;
    return this.#call((engine) => verifications.run(() => verify(engine.reader, vault, report)));
  }

  audit(options: AuditOptions = {}, ...extra: unknown[]): Promise<AuditResult> {
    this.#ignored.warn('audit', extra);
    const { vault, cache, resources, report, audits } = this.#shared;
    const parts = { random: vault.site.random, cache, resources, report, turns: audits };
    return this.#call(async (engine) => (await import('./audit/audit.js')).audit(engine.reader, parts, options));
  }

  #read<Result>(task: (serving: Serving) => Promise<Result>): Promise<Result> {
    return this.#call((engine) =>
      this.#readers.run(() =>
        engine.reader.read(async (serving) => {
          // Calls that paused all wake at once, so each must look at the clock again just before it works.
          for (let pause = this.#breather.breathe(); pause; pause = this.#breather.breathe()) await pause;
          return task(serving);
        }),
      ),
    );
  }

  #write<Result>(task: (writer: Writer) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    return this.#call((engine) => engine.write(task, signal));
  }

  /** For a call that leaves its work running when its turn ends. */
  #rewrite(start: (writer: Writer) => Promise<{ ended?: Promise<void> }>): Promise<void> {
    return this.#call(async (engine) => (await engine.write(start)).ended);
  }

  async #call<Result>(task: (engine: Engine) => Promise<Result>): Promise<Result> {
    if (this.#queued === limits.queuedCalls) {
      throw new OnyxError(
        'BUSY',
        `${limits.queuedCalls} calls are already waiting on this collection. Await some, then try again.`,
      );
    }
    this.#queued++;
    try {
      const { calls, pool } = this.#shared;
      return await calls.run(() => pool.use(this.#id, task));
    } finally {
      this.#queued--;
    }
  }
}
