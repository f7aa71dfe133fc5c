/**
 * A running server or router, as the commands that take `--url` use it: those methods of `Database` and `Collection` that
 * they need, with the same meanings.
 */

import {
  type Collection,
  type CollectionInfo,
  type CollectionSettings,
  type ExportOptions,
  type Filter,
  type GetOptions,
  type Hit,
  type Id,
  type ImportOptions,
  type ImportRecord,
  type ListOptions,
  OnyxError,
  type Page,
  type PartialRecord,
  type QueryHit,
  type QueryOptions,
  type SearchOptions,
  type SettingChanges,
  type StoredRecord,
  type TuneOptions,
  type TuneResult,
  type Vector,
} from '../../index.js';
import { checkIds } from '../../sharding.js';
import { exportedRecords } from '../calls/export.js';
import { chunkBytes, type Message, type Row, rowBytes } from '../calls/message.js';
import { type Description, noCollection } from '../calls/protocol.js';
import { checkedRow, hitOf, idRow, queryHitOf, recordOf, recordOrMissing, vectorRow } from '../calls/rows.js';
import type { AliasAction } from '../collections/aliases.js';
import { Connection, type Outgoing } from './connection.js';
import { RemoteSession } from './remote-session.js';

const silenceMilliseconds = 120_000;

export class RemoteDatabase {
  readonly #connection: Connection;

  constructor(url: string, apiKey: string | undefined) {
    const unusable = (reason: string): Error => new OnyxError('IO', `The server at ${new URL(url).origin} ${reason}.`);
    this.#connection = new Connection({ url, apiKey, silenceMilliseconds, unusable });
  }

  async listCollections(): Promise<string[]> {
    return (await this.#call<{ names: string[] }>(noCollection, { call: 'names' })).names;
  }

  async collection(name: string): Promise<RemoteCollection> {
    const collection = new RemoteCollection(this.#connection, name);
    await collection.info();
    return collection;
  }

  async createCollection(name: string, settings: CollectionSettings): Promise<RemoteCollection> {
    await this.#call(name, { call: 'create', settings });
    return new RemoteCollection(this.#connection, name);
  }

  async dropCollection(name: string): Promise<void> {
    await this.#call(name, { call: 'drop' });
  }

  /** Each alias, with its collection. */
  async aliases(): Promise<[string, string][]> {
    return (await this.#call<{ aliases: [string, string][] }>(noCollection, { call: 'aliases' })).aliases;
  }

  async changeAliases(actions: AliasAction[]): Promise<void> {
    await this.#call(noCollection, { call: 'changeAliases', actions });
  }

  async close(): Promise<void> {
    this.#connection.close();
  }

  async #call<Head>(name: string, head: Outgoing['head']): Promise<Head> {
    return (await this.#connection.call<Head>({ name, head })).head;
  }
}

/** What both a remote collection and the library's own can do. */
export type Reachable = Pick<
  Collection,
  'name' | 'info' | 'search' | 'query' | 'count' | 'export' | 'import' | 'tune' | 'configure' | 'deleteWhere'
> & {
  list(options?: ListOptions & { withVector?: true }): Promise<Page>;
  get(ids: readonly Id[], options?: GetOptions): Promise<(PartialRecord | undefined)[]>;
};

class RemoteCollection implements Reachable {
  readonly name: string;
  readonly #connection: Connection;

  constructor(connection: Connection, name: string) {
    this.name = name;
    this.#connection = connection;
  }

  async info(): Promise<CollectionInfo> {
    return (await this.#call<Description>({ call: 'describe' })).head.info;
  }

  async search(vector: Vector, options?: SearchOptions): Promise<Hit[]> {
    return (await this.#call({ call: 'search', options }, [vectorRow(vector)])).rows.map(hitOf);
  }

  async query({ vector, ...options }: QueryOptions): Promise<QueryHit[]> {
    return (await this.#call({ call: 'query', options }, vector && [vectorRow(vector)])).rows.map(queryHitOf);
  }

  async get(ids: readonly Id[], { withVector }: GetOptions = {}): Promise<(PartialRecord | undefined)[]> {
    return (await this.#call({ call: 'get', withVector }, checkIds(ids).map(idRow))).rows.map(recordOrMissing);
  }

  async list(options?: ListOptions & { withVector?: true }): Promise<Page> {
    const { head, rows } = await this.#call<{ next?: string }>({ call: 'list', options });
    return { records: rows.map(recordOf) as StoredRecord[], next: head.next };
  }

  async deleteWhere(filter: Filter): Promise<number> {
    return (await this.#call<{ deleted: number }>({ call: 'write', deleteWhere: filter })).head.deleted;
  }

  async configure(changes: SettingChanges): Promise<void> {
    await this.#call({ call: 'configure', changes });
  }

  async count(filter?: Filter): Promise<number> {
    return (await this.#call<{ count: number }>({ call: 'count', filter })).head.count;
  }

  export({ filter }: ExportOptions = {}): AsyncGenerator<StoredRecord, void, undefined> {
    return exportedRecords(this.#connection.stream({ name: this.name, head: { call: 'export', filter } }));
  }

  async tune({ recall, k, queries }: TuneOptions): Promise<TuneResult> {
    if (queries?.length === 0) throw new OnyxError('INVALID_ARGUMENT', 'queries is empty. Give some, or leave it out.');
    return (await this.#call<TuneResult>({ call: 'tune', options: { recall, k } }, queries?.map(vectorRow))).head;
  }

  async import(
    records: Iterable<ImportRecord> | AsyncIterable<ImportRecord>,
    options: ImportOptions = {},
  ): Promise<number> {
    const { count, graph, signal } = options;
    if (graph) throw new OnyxError('INVALID_ARGUMENT', 'A ready-made graph cannot be sent to a server. Leave it out.');
    const session = await RemoteSession.start(this.#connection, {
      name: this.name,
      head: { call: 'startImport', count },
    });
    const abandon = (): Promise<void> => session.end();
    signal?.addEventListener('abort', abandon);
    try {
      await this.#send(records, session, options);
      return await session.finish(false);
    } catch (error) {
      throw signal?.aborted ? signal.reason : error;
    } finally {
      signal?.removeEventListener('abort', abandon);
      await session.end();
    }
  }

  async #send(
    records: Iterable<ImportRecord> | AsyncIterable<ImportRecord>,
    session: RemoteSession,
    { count, signal, onProgress }: ImportOptions,
  ): Promise<void> {
    const { settings } = await this.info();
    let [rows, bytes, done] = [[] as Row[], 0, 0];
    for await (const record of records) {
      signal?.throwIfAborted();
      rows.push(checkedRow(record, done++, settings));
      bytes += rowBytes(rows[rows.length - 1]);
      if (bytes < 4 * chunkBytes) continue;
      await session.feed({ head: {}, rows });
      onProgress?.({ phase: 'reading', done, total: count === undefined ? undefined : Math.max(count, done) });
      [rows, bytes] = [[], 0];
    }
    await session.feed({ head: {}, rows });
    signal?.throwIfAborted();
  }

  #call<Head>(head: Outgoing['head'], rows?: Row[]): Promise<Message<Head>> {
    return this.#connection.call({ name: this.name, head, rows });
  }
}
