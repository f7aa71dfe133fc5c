import type * as Onyx from '../../index.js';
import { unsupported } from '../refusal.js';
import { facets } from './facets.js';
import { importRecords } from './import.js';
import type { Parts } from './parts.js';
import { count, exportRecords, get, list, query, search } from './reads.js';
import { configure, info, tune, verify } from './upkeep.js';
import { update, updateWhere, write } from './writes.js';

type Maybe = Onyx.PartialRecord | undefined;

/** The library's `Collection` over shards, so that every route of the server works on it. It serves one request. */
export class ShardedCollection implements Onyx.Collection {
  readonly name: string;
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.name = parts.name;
    this.#parts = parts;
  }

  search(vector: Onyx.Vector, options?: Onyx.SearchOptions): Promise<Onyx.Hit[]> {
    return search(this.#parts, vector, options);
  }

  query(options: Onyx.QueryOptions): Promise<Onyx.QueryHit[]> {
    return query(this.#parts, options);
  }

  async searchGroups(): Promise<Onyx.Group[]> {
    throw unsupported('searchGroups over shards', "Use the groups of Qdrant's API.");
  }

  get(ids: readonly Onyx.Id[], options?: { withVector?: true }): Promise<(Onyx.StoredRecord | undefined)[]>;
  get(ids: readonly Onyx.Id[], options: Onyx.GetOptions): Promise<Maybe[]>;
  get(ids: readonly Onyx.Id[], options?: Onyx.GetOptions): Promise<Maybe[]> {
    return get(this.#parts, ids, options);
  }

  list(options?: Onyx.ListOptions & { withVector?: true }): Promise<Onyx.Page>;
  list(options: Onyx.ListOptions): Promise<Onyx.Page<Onyx.PartialRecord>>;
  list(options?: Onyx.ListOptions): Promise<Onyx.Page<Onyx.PartialRecord>> {
    return list(this.#parts, options);
  }

  count(filter?: Onyx.Filter): Promise<number> {
    return count(this.#parts, filter);
  }

  facets(field: string, options?: Onyx.FacetOptions): Promise<Onyx.Facet[]> {
    return facets(this.#parts, field, options);
  }

  export(options?: Onyx.ExportOptions): AsyncGenerator<Onyx.StoredRecord, void, undefined> {
    return exportRecords(this.#parts, options?.filter);
  }

  async upsert(records: readonly Onyx.NewRecord[]): Promise<void> {
    await write(this.#parts, { upsert: records });
  }

  update(updates: readonly Onyx.RecordUpdate[]): Promise<number> {
    return update(this.#parts, updates);
  }

  async updateWhere(
    filter: Onyx.Filter,
    change: Omit<Onyx.RecordUpdate, 'id'>,
    options?: Onyx.UpdateWhereOptions,
  ): Promise<number> {
    return updateWhere(this.#parts, filter, change, options);
  }

  delete(ids: readonly Onyx.Id[]): Promise<number> {
    return write(this.#parts, { delete: ids });
  }

  deleteWhere(filter: Onyx.Filter): Promise<number> {
    return write(this.#parts, { deleteWhere: filter });
  }

  async write(batch: Onyx.WriteBatch): Promise<Onyx.WriteResult> {
    return { deleted: await write(this.#parts, batch) };
  }

  import(
    records: Iterable<Onyx.ImportRecord> | AsyncIterable<Onyx.ImportRecord>,
    options?: Onyx.ImportOptions,
  ): Promise<number> {
    return importRecords(this.#parts, records, options);
  }

  async info(): Promise<Onyx.CollectionInfo> {
    return info(this.#parts);
  }

  configure(changes: Onyx.SettingChanges): Promise<void> {
    return configure(this.#parts, changes);
  }

  tune(options: Onyx.TuneOptions): Promise<Onyx.TuneResult> {
    return tune(this.#parts, options);
  }

  async compact(): Promise<void> {
    await this.#parts.all({ head: { call: 'compact' } });
  }

  verify(): Promise<Onyx.VerifyResult> {
    return verify(this.#parts);
  }

  async audit(): Promise<Onyx.AuditResult> {
    throw unsupported('an audit over shards', "Audit each shard's own database.");
  }
}
