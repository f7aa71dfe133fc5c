import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import type { ServedCollections } from '../collections/served-collections.js';
import type { ServerOptions } from '../options.js';
import { Refusal } from '../refusal.js';
import { Grant, type Level } from './grant.js';

/** What a route asks of its caller: nothing, any key or token, or a level on the collection in its path or on everything. */
export type Access = 'open' | 'any' | Level;

/** Decides from its headers alone whether a request may go on, before any of its body is read. */
export class AccessControl {
  readonly #collections: ServedCollections;
  readonly #apiKey: string | undefined;
  readonly #fullKey: Buffer | undefined;
  readonly #readOnlyKey: Buffer | undefined;
  readonly #allowedHosts: Set<string>;

  constructor({ apiKey, readOnlyApiKey, allowedHosts }: ServerOptions, collections: ServedCollections) {
    this.#collections = collections;
    this.#apiKey = apiKey;
    this.#fullKey = apiKey === undefined ? undefined : digest(apiKey);
    this.#readOnlyKey = readOnlyApiKey === undefined ? undefined : digest(readOnlyApiKey);
    this.#allowedHosts = new Set(['localhost', ...allowedHosts.map((host) => host.toLowerCase())]);
  }

  /** `name` is the collection in the request's path, if it has one. */
  async check(headers: IncomingHttpHeaders, access: Access, name: string | undefined): Promise<Grant> {
    if (this.#apiKey === undefined) {
      this.#refuseForgeable(headers);
      return Grant.full;
    }
    if (access === 'open') return Grant.nothing;
    const grant = await this.#grantOf(headers, this.#apiKey);
    if (access !== 'any') grant.need(access, name);
    return grant;
  }

  async #grantOf(headers: IncomingHttpHeaders, apiKey: string): Promise<Grant> {
    const key = headers['api-key'] ?? /^bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
    if (typeof key !== 'string') {
      throw new Refusal('unauthorized', 'Must provide an API key, as an api-key header or a bearer token.');
    }
    const given = digest(key);
    const [isFull, isReadOnly] = [this.#fullKey, this.#readOnlyKey].map(
      (known) => known && timingSafeEqual(given, known),
    );
    if (isFull || isReadOnly) return isFull ? Grant.full : Grant.readOnly;
    if (key.split('.').length !== 3) throw new Refusal('unauthorized', 'Invalid API key.');
    return (await import('./token.js')).grantOfToken(key, apiKey, this.#collections);
  }

  /**
   * With no key, any page in a browser on this machine could reach us. Browsers mark such requests with `Origin` or
   * `Sec-Fetch-Site`; a page whose own name has been pointed at this address gives itself away in `Host`.
   */
  #refuseForgeable(headers: IncomingHttpHeaders): void {
    if (headers.origin !== undefined || (headers['sec-fetch-site'] ?? 'none') !== 'none') {
      throw new Refusal(
        'forgeable',
        'Forbidden: a web page may use this server only if it has a key. Set ONYX_API_KEY.',
      );
    }
    const host = (headers.host ?? 'localhost').toLowerCase().replace(/:\d*$/, '');
    if (isIP(host.replace(/^\[(.*)\]$/, '$1')) === 0 && !this.#allowedHosts.has(host)) {
      const remedy = 'Use its address, set ONYX_API_KEY, or allow the name with --allow-host.';
      throw new Refusal('forgeable', `Forbidden: a server with no key does not answer to this host name. ${remedy}`);
    }
  }
}

/** Digests have one length, so comparing them tells nothing of a key's length either. */
function digest(key: string): Buffer {
  return createHash('sha256').update(key).digest();
}
