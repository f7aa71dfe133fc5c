import { randomUUID } from 'node:crypto';
import { Document, type DocumentInterface } from '@langchain/core/documents';
import type { EmbeddingsInterface } from '@langchain/core/embeddings';
import { BaseRetriever } from '@langchain/core/retrievers';
import { maximalMarginalRelevance } from '@langchain/core/utils/math';
import { type MaxMarginalRelevanceSearchOptions, VectorStore } from '@langchain/core/vectorstores';
import {
  type Collection,
  type CollectionSettings,
  type Database,
  type Filter,
  type Metadata,
  type Metric,
  OnyxError,
  type PartialRecord,
  type QueryOptions,
} from '../index.js';

/** A collection, or the name of one that the first write creates, sized to its vectors, unless it is there already. */
export type OnyxVectorStoreOptions =
  | { collection: Collection }
  | { database: Database; collectionName: string; settings?: Omit<CollectionSettings, 'dimensions'> };

/** What `addDocuments` and `addVectors` take. */
export interface OnyxAddOptions {
  /** One for each document. Without them a document's own `id` is used, or else a new UUID. */
  ids?: string[];
  /** Documents to delete in the same commit, such as the old chunks of a file. */
  replace?: Filter;
}

/** What `hybridSearch` takes. Without `fusion`, the two rankings are fused by their ranks. */
export type OnyxHybridOptions = Pick<QueryOptions, 'k' | 'filter' | 'depth' | 'fusion'>;

/** A LangChain.js vector store over an Onyx collection in this process. Its owner closes the database. */
export class OnyxVectorStore extends VectorStore {
  /** Filters are the library's own. */
  declare FilterType: Filter;
  readonly #options: OnyxVectorStoreOptions;
  #metric: Metric | undefined;

  constructor(embeddings: EmbeddingsInterface, options: OnyxVectorStoreOptions) {
    // LangChain copies what it is given here into its traces, where a database has no business.
    super(embeddings, {});
    this.#options = checkOptions(options);
    warnOfIgnored(options, Object.keys(this.#options), 'OnyxVectorStore');
  }

  /** Makes a store, and adds the documents to it. */
  static override async fromDocuments(
    documents: DocumentInterface[],
    embeddings: EmbeddingsInterface,
    options: OnyxVectorStoreOptions,
  ): Promise<OnyxVectorStore> {
    const store = new OnyxVectorStore(embeddings, options);
    await store.addDocuments(documents);
    return store;
  }

  /** `metadata` is one object for each text, or one for all. */
  static override async fromTexts(
    texts: string[],
    metadata: object[] | object,
    embeddings: EmbeddingsInterface,
    options: OnyxVectorStoreOptions,
  ): Promise<OnyxVectorStore> {
    if (Array.isArray(metadata) && metadata.length > 0 && metadata.length !== texts.length) {
      warn(`fromTexts was given ${texts.length} texts and metadata for ${metadata.length}, and pairs them in order.`);
    }
    const documents = texts.map(
      (pageContent, index) =>
        new Document({ pageContent, metadata: Array.isArray(metadata) ? metadata[index] : metadata }),
    );
    return OnyxVectorStore.fromDocuments(documents, embeddings, options);
  }

  /** The store's name in LangChain's traces. */
  _vectorstoreType(): string {
    return 'onyx';
  }

  /** Adds or replaces documents as one commit, and returns their ids. */
  async addDocuments(documents: DocumentInterface[], options?: OnyxAddOptions): Promise<string[]> {
    const texts = documents.map(({ pageContent }) => pageContent);
    return this.addVectors(texts.length === 0 ? [] : await this.embeddings.embedDocuments(texts), documents, options);
  }

  /** As `addDocuments`, with a vector for each document already at hand. */
  async addVectors(
    vectors: number[][],
    documents: DocumentInterface[],
    options: OnyxAddOptions = {},
  ): Promise<string[]> {
    warnOfIgnored(options, ['ids', 'replace'], 'addDocuments or addVectors');
    const { ids, replace } = options;
    if (vectors.length !== documents.length || (ids ?? documents).length !== documents.length) {
      const message = `${documents.length} documents need as many vectors, and as many ids if any are given.`;
      throw new OnyxError('INVALID_ARGUMENT', message);
    }
    if (documents.length === 0) {
      if (replace) await this.delete({ filter: replace });
      return [];
    }
    const records = documents.map(({ id, pageContent, metadata }, index) => ({
      id: ids?.[index] ?? id ?? randomUUID(),
      vector: vectors[index],
      text: pageContent,
      metadata,
    }));
    const collection = (await this.#find()) ?? (await this.#create(vectors[0].length));
    await (replace ? collection.write({ deleteWhere: replace, upsert: records }) : collection.upsert(records));
    return records.map(({ id }) => id);
  }

  /** The documents that exist, in the order asked. */
  async getByIds(ids: string[]): Promise<Document[]> {
    const records = (await (await this.#find())?.get(ids, { withVector: false })) ?? [];
    return records.filter((record) => record !== undefined).map(documentOf);
  }

  /** Deletes by ids or by a filter, as one commit. */
  override async delete(options: { ids?: string[]; filter?: Filter } = {}): Promise<void> {
    warnOfIgnored(options, ['ids', 'filter'], 'delete');
    const { ids, filter } = options;
    if (!ids === !filter) {
      throw new OnyxError('INVALID_ARGUMENT', 'delete takes either { ids } or { filter }.');
    }
    const collection = await this.#find();
    if (ids) await collection?.delete(ids);
    if (filter) await collection?.deleteWhere(filter);
  }

  /** The score is the similarity for `cosine` and `dot`, and the distance for `l2`, as in LangChain's other stores. */
  async similaritySearchVectorWithScore(query: number[], k: number, filter?: Filter): Promise<[Document, number][]> {
    const collection = await this.#find();
    if (collection === undefined) return [];
    this.#metric ??= (await collection.info()).settings.metric;
    const metric = this.#metric;
    const hits = await collection.search(query, { k, filter });
    return hits.map((hit) => [
      documentOf(hit),
      { cosine: 1 - hit.distance, dot: -hit.distance, l2: hit.distance }[metric],
    ]);
  }

  /** Reads `fetchK` hits and keeps `k` that differ. A `lambda` of 1 weighs only relevance, and 0 only variety. */
  override async maxMarginalRelevanceSearch(
    query: string,
    options: MaxMarginalRelevanceSearchOptions<Filter>,
  ): Promise<Document[]> {
    warnOfIgnored(options, ['k', 'fetchK', 'lambda', 'filter'], 'maxMarginalRelevanceSearch');
    const { k = 4, fetchK = 20, lambda = 0.5, filter } = options;
    if (!(lambda >= 0 && lambda <= 1))
      throw new OnyxError('INVALID_ARGUMENT', `lambda must be from 0 to 1, not ${lambda}.`);
    const collection = await this.#find();
    if (collection === undefined) return [];
    const vector = await this.embeddings.embedQuery(query);
    const hits = await collection.search(vector, { k: Math.max(k, fetchK), filter, withVector: true });
    const vectors = hits.map((hit) => Array.from(hit.vector as Float32Array));
    return maximalMarginalRelevance(vector, vectors, lambda, k).map((index) => documentOf(hits[index]));
  }

  /** The best documents by BM25, with their scores. It embeds nothing. The collection needs `textIndex`. */
  async keywordSearchWithScore(query: string, k = 4, filter?: Filter): Promise<[Document, number][]> {
    return this.#query({ text: query, k, filter });
  }

  /** The best documents by both meaning and words, 4 by default. The collection needs `textIndex`. */
  async hybridSearch(query: string, options: OnyxHybridOptions = {}): Promise<Document[]> {
    return (await this.hybridSearchWithScore(query, options)).map(([document]) => document);
  }

  /** As `hybridSearch`, with the fused scores. Higher is better. */
  async hybridSearchWithScore(query: string, options: OnyxHybridOptions = {}): Promise<[Document, number][]> {
    const vector = await this.embeddings.embedQuery(query);
    return this.#query({ ...options, k: options.k ?? 4, vector, text: query });
  }

  /** A retriever that answers by `hybridSearch`. */
  asHybridRetriever(options: OnyxHybridOptions = {}): BaseRetriever {
    return new HybridRetriever((query) => this.hybridSearch(query, options));
  }

  async #query(options: QueryOptions): Promise<[Document, number][]> {
    const hits = (await (await this.#find())?.query(options)) ?? [];
    return hits.map((hit) => [documentOf(hit), hit.score]);
  }

  async #find(): Promise<Collection | undefined> {
    if ('collection' in this.#options) return this.#options.collection;
    try {
      return await this.#options.database.collection(this.#options.collectionName);
    } catch (error) {
      if (error instanceof OnyxError && error.code === 'NOT_FOUND') return undefined;
      throw error;
    }
  }

  async #create(dimensions: number): Promise<Collection> {
    if ('collection' in this.#options) return this.#options.collection;
    const { database, collectionName, settings } = this.#options;
    try {
      return await database.createCollection(collectionName, { ...settings, dimensions });
    } catch (error) {
      // Another first write came between.
      if (error instanceof OnyxError && error.code === 'ALREADY_EXISTS') return database.collection(collectionName);
      throw error;
    }
  }
}

class HybridRetriever extends BaseRetriever {
  lc_namespace = ['onyx', 'retrievers'];
  readonly #search: (query: string) => Promise<Document[]>;

  constructor(search: (query: string) => Promise<Document[]>) {
    super();
    this.#search = search;
  }

  override _getRelevantDocuments(query: string): Promise<Document[]> {
    return this.#search(query);
  }
}

function warn(message: string): void {
  process.emitWarning(message, 'OnyxWarning');
}

/**
 * Other stores take options that this one lacks, such as `namespace` or a default `filter`. Passing over one changes the
 * answer, but refusing it would stop programs that run today.
 */
function warnOfIgnored(options: object, known: string[], call: string): void {
  const given = Object.entries(options).filter(([key, value]) => value != null && !known.includes(key));
  if (given.length === 0) return;
  const ignored = Array.isArray(options) ? 'a list in place of its options' : given.map(([key]) => key).join(', ');
  warn(`${call} ignores ${ignored}. It takes { ${known.join(', ')} }.`);
}

/** Returns exactly one of the two forms. Options that were merged may hold `collection: undefined` beside a name. */
function checkOptions(options: OnyxVectorStoreOptions): OnyxVectorStoreOptions {
  const { collection, database, collectionName, settings } = {
    collection: undefined,
    database: undefined,
    collectionName: undefined,
    settings: undefined,
    ...options,
  };
  if (collection && typeof collection === 'object') return { collection };
  if (database && typeof collectionName === 'string') return { database, collectionName, settings };
  throw new OnyxError('INVALID_ARGUMENT', 'OnyxVectorStore needs { collection }, or { database, collectionName }.');
}

function documentOf({ id, text = '', metadata = {} }: PartialRecord): Document<Metadata> {
  return new Document({ id, pageContent: text, metadata });
}
