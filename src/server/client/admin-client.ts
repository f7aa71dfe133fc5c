import { type CollectionInfo, type ErrorCode, OnyxError, type SettingChanges, type VerifyResult } from '../../index.js';
import { type Check, isCount, isString, listOf, objectWith, optional } from '../../json-checks.js';
import type { Erasure } from '../collections/erase.js';
import { insistingQuery } from '../replication/consistency.js';
import { isInfo } from './reply-checks.js';

export interface AdminClientOptions {
  /** Where the server listens, such as `http://127.0.0.1:6333`. */
  url: string;
  apiKey?: string;
}

interface Envelope {
  result?: unknown;
  status?: unknown;
}

const isRefusal = objectWith({ error: isString, code: optional(isString) });
const isListing = objectWith({ collections: listOf(objectWith({ name: isString })) });
const isAnything: Check = () => true;

/** Reaches a running `onyx serve`, which holds the database's lock, for the commands that take `--url`. */
export class AdminClient {
  readonly #base: URL;
  readonly #apiKey: string | undefined;

  constructor({ url, apiKey }: AdminClientOptions) {
    const base = new URL(url);
    if (!base.pathname.endsWith('/')) base.pathname += '/';
    this.#base = base;
    this.#apiKey = apiKey;
  }

  async listCollections(): Promise<string[]> {
    const { collections } = await this.#call<{ collections: { name: string }[] }>(isListing, 'GET', 'collections');
    return collections.map(({ name }) => name);
  }

  info(collection: string): Promise<CollectionInfo> {
    return this.#call(isInfo, 'GET', pathOf(collection));
  }

  count(collection: string): Promise<number> {
    return this.#call(isCount, 'GET', `${pathOf(collection)}/count`);
  }

  async configure(collection: string, changes: SettingChanges): Promise<void> {
    await this.#call(isAnything, 'PATCH', pathOf(collection), changes);
  }

  async compact(collection: string): Promise<void> {
    await this.#call(isAnything, 'POST', `${pathOf(collection)}/compact`, {});
  }

  verify(collection: string): Promise<VerifyResult> {
    return this.#call(objectWith({ records: isCount }), 'POST', `${pathOf(collection)}/verify`, {});
  }

  /** Backs up into the directory `name` under the server's `--backup-dir`, and returns its path on the server. */
  async backup(name: string, options?: { incremental?: boolean }): Promise<string> {
    const [isResult, body] = [objectWith({ directory: isString }), { name, ...options }];
    return (await this.#call<{ directory: string }>(isResult, 'POST', 'onyx/backups', body)).directory;
  }

  async rotateKey(key: Uint8Array, rewrite: boolean): Promise<void> {
    await this.#call(isAnything, 'POST', 'onyx/key', { key: Buffer.from(key).toString('hex'), rewrite });
  }

  /** Returns how many records it deleted first. */
  async erase(erasure: Erasure, key: Uint8Array): Promise<number> {
    const body = { ...erasure, key: Buffer.from(key).toString('hex') };
    return (await this.#call<{ deleted: number }>(objectWith({ deleted: isCount }), 'POST', 'onyx/erase', body))
      .deleted;
  }

  async #call<Result>(isResult: Check, method: string, path: string, body?: unknown): Promise<Result> {
    const headers: Record<string, string> = body === undefined ? {} : { 'content-type': 'application/json' };
    if (this.#apiKey) headers['api-key'] = this.#apiKey;
    let response: Response;
    let text: string;
    try {
      // A redirect would carry the key to wherever it points.
      response = await fetch(new URL(method === 'GET' ? path + insistingQuery : path, this.#base), {
        method,
        headers,
        body: JSON.stringify(body),
        redirect: 'error',
      });
      text = await response.text();
    } catch (cause) {
      const reason = (cause as { cause?: { code?: string } }).cause?.code ?? 'no reply';
      const message = `Cannot reach ${this.#base.origin} (${reason}). Check that onyx serve is running there.`;
      throw new OnyxError('IO', message, { cause });
    }
    const { result, status } = parseEnvelope(text);
    if (isRefusal(status)) {
      const { error, code = 'INVALID_ARGUMENT' } = status as { error: string; code?: ErrorCode };
      throw new OnyxError(code, error);
    }
    if (!response.ok || status !== 'ok' || !isResult(result)) {
      throw new OnyxError(
        'IO',
        `${this.#base.origin} answered ${response.status}, and not as onyx serve does. Check the URL.`,
      );
    }
    return result as Result;
  }
}

function pathOf(collection: string): string {
  return `onyx/collections/${encodeURIComponent(collection)}`;
}

function parseEnvelope(text: string): Envelope {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
