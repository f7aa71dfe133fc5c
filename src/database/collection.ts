import { join } from 'node:path';
import { OnyxError, quote } from '../errors.js';
import { nativeAddon } from '../kernels/addon.js';
import { Semaphore } from '../locks.js';
import { Pacer } from '../pacer.js';
import { MANIFEST_COPIES } from '../vault/manifest-copies.js';
import type { Collection } from './api.js';
import { deletingFilter, flag, invalid, listOf, optionsOf, readingFilter, wholeNumber } from './arguments.js';
import type { AuditOptions, AuditResult } from './audit/types.js';
import type { Calls } from './calls.js';
import { checkEffort, DEFAULT_K, EFFORT_KEYS } from './effort.js';
import type { Engine } from './engine.js';
import { limits } from './limits.js';
import { exportRecords, verify } from './passes.js';
import { costOf } from './planner.js';
import * as reads from './reads.js';
import { checkIds, checkRecord, copyVector } from './record.js';
import { checkImport, importRewrite } from './rewrite/import.js';
import type { RecordSource } from './rewrite/spool.js';
import type { Serving } from './serving.js';
import { tune } from './tune.js';
import type * as Public from './types.js';
import { checkUpdates } from './update.js';
import { configure, writeBatch, writeUpdates } from './writes.js';

const DEFAULT_PAGE = 100;
/** Each read in flight holds its buffers and its filter's result, and more of them would not share rounds any better. */
const READS_IN_FLIGHT = 32;

/** The public face of a collection: it checks arguments, copies records at once, and hands the work to the engine. */
export class OpenCollection implements Collection {
  readonly name: string;
  // These are truly private, so that logging a collection never prints its keys.
  readonly #engine: Engine;
  readonly #calls: Calls;
  readonly #readers = new Semaphore(READS_IN_FLIGHT);
  readonly #pacer = new Pacer();
  #queued = 0;

  constructor(name: string, engine: Engine, calls: Calls) {
    this.name = name;
    this.#engine = engine;
    this.#calls = calls;
  }

  async search(vector: Public.Vector, options: Public.SearchOptions = {}): Promise<Public.Hit[]> {
    optionsOf(options, ['k', 'filter', 'withVector', ...EFFORT_KEYS], "search's options");
    const query = {
      vector: copyVector(vector, this.#newVector(), () => 'The query'),
      k: wholeNumber(options.k ?? DEFAULT_K, 'k', limits.k),
      effort: checkEffort(options),
    };
    const condition = readingFilter(options.filter);
    const withVector = flag(options.withVector, 'withVector', false);
    return this.#read((serving) => reads.search(serving, query, condition, withVector));
  }

  get(ids: readonly Public.Id[], options?: { withVector?: true }): Promise<(Public.StoredRecord | undefined)[]>;
  get(ids: readonly Public.Id[], options: Public.GetOptions): Promise<(Public.PartialRecord | undefined)[]>;
  async get(ids: readonly Public.Id[], options: Public.GetOptions = {}): Promise<(Public.PartialRecord | undefined)[]> {
    const withVector = flag(optionsOf(options, ['withVector'], "get's options").withVector, 'withVector', true);
    const checked = checkIds(ids);
    return this.#read((serving) => reads.get(serving, checked, withVector));
  }

  list(options?: Public.ListOptions & { withVector?: true }): Promise<Public.Page>;
  list(options: Public.ListOptions): Promise<Public.Page<Public.PartialRecord>>;
  async list(options: Public.ListOptions = {}): Promise<Public.Page<Public.PartialRecord>> {
    const { filter, limit, after, withVector } = optionsOf(
      options,
      ['filter', 'limit', 'after', 'withVector'],
      "list's options",
    );
    if (after !== undefined && after !== null && !(typeof after === 'string' && reads.CURSOR.test(after))) {
      throw invalid(`after is ${quote(after)}, which is no cursor. Pass the "next" of the page before.`);
    }
    const request = {
      condition: readingFilter(filter),
      limit: wholeNumber(limit ?? DEFAULT_PAGE, 'limit', limits.k),
      after: after ?? undefined,
      withVector: flag(withVector, 'withVector', true),
    };
    return this.#read((serving) => reads.list(serving, request));
  }

  async count(filter?: Public.Filter): Promise<number> {
    const condition = readingFilter(filter);
    return this.#read(async (serving) => reads.count(serving, condition));
  }

  export(): AsyncGenerator<Public.StoredRecord, void, undefined> {
    return exportRecords(this.#engine, this.#calls);
  }

  async upsert(records: readonly Public.NewRecord[]): Promise<void> {
    await this.write({ upsert: listOf(records, 'records') });
  }

  async update(updates: readonly Public.RecordUpdate[]): Promise<number> {
    const checked = checkUpdates(updates);
    return this.#write(() => writeUpdates(this.#engine, checked));
  }

  async delete(ids: readonly Public.Id[]): Promise<number> {
    return (await this.write({ delete: listOf(ids, 'ids') })).deleted;
  }

  async deleteWhere(filter: Public.Filter): Promise<number> {
    return (await this.write({ deleteWhere: filter ?? {} })).deleted;
  }

  async write(batch: Public.WriteBatch): Promise<Public.WriteResult> {
    optionsOf(batch, ['deleteWhere', 'delete', 'upsert'], "write's batch");
    const condition = batch.deleteWhere === undefined ? undefined : deletingFilter(batch.deleteWhere);
    const deletions = { condition, ids: checkIds(batch.delete ?? []) };
    const records = Array.from(listOf(batch.upsert ?? [], 'records'), (record, position) =>
      checkRecord(record, position, this.#newVector()),
    );
    return { deleted: await this.#write(() => writeBatch(this.#engine, deletions, records)) };
  }

  async import(records: RecordSource, options: Public.ImportOptions = {}): Promise<number> {
    const engine = this.#engine;
    const checked = checkImport(records, options);
    return this.#write(async () => {
      const request = importRewrite(engine.context, await engine.generation(), records, checked);
      return (await engine.rewrite(request)).inserted;
    });
  }

  info(): Promise<Public.CollectionInfo> {
    return this.#call(async () => {
      const { parameters, cache, vault } = this.#engine.context;
      const { layout, head } = await this.#engine.generation();
      const cost = costOf(layout, parameters);
      return {
        name: this.name,
        settings: structuredClone(layout.settings),
        ...cost,
        disk: { ...cost.disk, vaultBytes: cost.disk.vaultBytes + head.bytes },
        backend: {
          kernels: nativeAddon() ? 'native' : 'portable',
          ...(await cache.access(join(vault.site.directory, MANIFEST_COPIES[0]))),
        },
      };
    });
  }

  async configure(changes: Public.SettingChanges): Promise<void> {
    return this.#write(() => configure(this.#engine, changes));
  }

  async tune(options: Public.TuneOptions): Promise<Public.TuneResult> {
    return this.#write(() => tune(this.#engine, options));
  }

  async compact(): Promise<void> {
    await this.#write(() => this.#engine.rewrite({}));
  }

  verify(): Promise<Public.VerifyResult> {
    return this.#call(() => this.#engine.context.turns.rewriting.run(() => verify(this.#engine)));
  }

  audit(options: AuditOptions = {}): Promise<AuditResult> {
    return this.#call(async () => (await import('./audit/audit.js')).audit(this.#engine, options));
  }

  #newVector(): Float32Array {
    return new Float32Array(this.#engine.layout.settings.dimensions);
  }

  #read<Result>(task: (serving: Serving) => Promise<Result>): Promise<Result> {
    return this.#call(() =>
      this.#readers.run(async () => {
        await this.#pacer.breathe();
        return this.#engine.read(task);
      }),
    );
  }

  #write<Result>(task: () => Promise<Result>): Promise<Result> {
    return this.#call(() => this.#engine.write(task));
  }

  async #call<Result>(task: () => Promise<Result>): Promise<Result> {
    if (this.#queued === limits.queuedCalls) {
      throw new OnyxError(
        'BUSY',
        `${limits.queuedCalls} calls are already waiting on this collection. Await some, then try again.`,
      );
    }
    this.#queued++;
    try {
      return await this.#calls.run(task);
    } finally {
      this.#queued--;
    }
  }
}
