// Signs a request, reports it, and repeats it until the store gives an answer that counts. Every request of ours can
// be repeated safely. Whether one is depends on the store and the clock alone, so it shows the host nothing.

import { subtle } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsV4Signer } from 'aws4fetch';
import type { Clock } from '../../clock/clock.js';
import { pacedRequest } from '../../disk/paced-disk.js';
import type { IoEvent } from '../../disk/traced-disk.js';
import { type Address, percentEncoded } from './address.js';
import { Credentials } from './credentials.js';
import { exchange, type Reply } from './exchange.js';
import { errorOf, type Failure, failureOfConnection, failureOfReply } from './failures.js';
import { DEFAULT_RETRY_SECONDS, type S3Credentials, type S3Options } from './options.js';

const PAUSE_MS = { first: 50, longest: 2000 };
const SILENCE_MS = { least: 1000, most: 10_000 };
const MOST_XML_BYTES = 8 * 2 ** 20;
const MOST_ERROR_BYTES = 16_384;
/** Until the store has answered once, a connection that fails is more likely a wrong endpoint than a restart. */
const FIRST_CONTACT_ATTEMPTS = 4;

export interface Request {
  method: 'GET' | 'HEAD' | 'PUT' | 'POST' | 'DELETE';
  /** Below the prefix. Without one, the request goes to the bucket itself. */
  key?: string;
  query?: Record<string, string>;
  headers?: Record<string, string>;
  body?: Uint8Array;
  /** How `onIo` and messages describe it. `keys` is `[key]` by default. */
  io: { op: IoEvent['op']; keys?: string[]; offset?: number; length?: number };
  /** Statuses that are answers too, beside those of success. */
  accept?: number[];
  /** The root element of a reply in XML. S3 may send a 200 and then an error, or stop half way. */
  root?: string;
  mostBytes?: number;
  silenceMs?: number;
}

function isAnswer({ status, body }: Reply, { accept, root }: Request): boolean {
  if (status >= 200 && status < 300) return !root || body.includes(`</${root}>`) || isEmptyRoot(body, root);
  return accept?.includes(status) === true && !body.includes('<Code>NoSuchBucket</Code>');
}

function isEmptyRoot(body: Buffer, root: string): boolean {
  return new RegExp(`<${root}[^<>]*/>`).test(body.toString('utf8', 0, 1024));
}

/** Half of each pause is random, so that requests that failed together do not come back together. */
function pauseAfter(attempt: number): number {
  return (Math.min(PAUSE_MS.longest, PAUSE_MS.first * 2 ** (attempt - 1)) * (1 + Math.random())) / 2;
}

export class Requests {
  private readonly credentials: Credentials;
  private readonly retryMs: number;
  private hasAnswered = false;
  /** Derived from the secret key, so they must not show when this object is logged. */
  readonly #signingKeys = new Map<string, ArrayBuffer>();

  constructor(
    readonly address: Address,
    options: S3Options,
    private readonly onIo?: (event: IoEvent) => void,
    private readonly clock?: Clock,
  ) {
    this.credentials = new Credentials(options.credentials);
    this.retryMs = 1000 * (options.retrySeconds ?? DEFAULT_RETRY_SECONDS);
  }

  get isPaced(): boolean {
    return this.clock !== undefined;
  }

  pathOf(key: string): string {
    return `${this.address.location}/${key}`;
  }

  send(request: Request): Promise<Reply> {
    const persist = (): Promise<Reply> => this.persist(request);
    return this.clock ? pacedRequest(this.clock, 'fileRequest', persist, request.io.length) : persist();
  }

  private async persist(request: Request): Promise<Reply> {
    const giveUpAt = performance.now() + this.retryMs;
    let [inDoubt, mayRenew] = [false, true];
    for (let attempt = 1; ; attempt++) {
      this.report(request);
      const credentials = await this.credentials.current();
      const outcome = await this.attempt(request, credentials);
      if ('status' in outcome) return outcome;
      inDoubt ||= outcome.inDoubt;
      if (outcome.denied && !outcome.passing && mayRenew) {
        mayRenew = false;
        if (await this.credentials.renew(credentials)) continue;
      }
      const pauseMs = pauseAfter(attempt);
      const isPatient =
        performance.now() + pauseMs < giveUpAt && (this.hasAnswered || attempt < FIRST_CONTACT_ATTEMPTS);
      if (!outcome.passing || !isPatient) throw errorOf({ ...outcome, inDoubt }, this.actionOf(request));
      await sleep(pauseMs);
    }
  }

  private report({ key = '', io: { op, keys = [key], offset = 0, length = 0 } }: Request): void {
    for (const each of keys) this.onIo?.({ op, file: this.pathOf(each), offset, length });
  }

  private actionOf({ key = '', io: { op, keys = [key] } }: Request): string {
    return `${op === 'stat' ? 'look up' : op === 'sync' ? 'finish' : op} ${this.pathOf(keys[0])}`;
  }

  private async attempt(request: Request, credentials: S3Credentials): Promise<Reply | Failure> {
    const { method, body, root } = request;
    const url = this.urlOf(request);
    const headers = await this.signedHeaders(request, url, credentials);
    const mostBytes = Math.max(MOST_ERROR_BYTES, request.mostBytes ?? (root ? MOST_XML_BYTES : 0));
    const silenceMs = request.silenceMs ?? Math.min(SILENCE_MS.most, Math.max(SILENCE_MS.least, this.retryMs / 2));
    try {
      const reply = await exchange({ url, method, headers, body, mostBytes, silenceMs });
      this.hasAnswered = true;
      return isAnswer(reply, request) ? reply : failureOfReply(reply);
    } catch (cause) {
      return failureOfConnection(cause, url.origin);
    }
  }

  private urlOf({ key, query = {} }: Request): URL {
    const { bucketUrl, prefix } = this.address;
    const path = key === undefined ? '' : `/${(prefix + key).split('/').map(percentEncoded).join('/')}`;
    const pairs = Object.entries(query).map(([name, value]) => `${name}=${percentEncoded(value)}`);
    return new URL(bucketUrl + path + (pairs.length > 0 ? `?${pairs.join('&')}` : ''));
  }

  /** The body's hash is signed too, so the store refuses bytes that were damaged on the way. */
  private async signedHeaders(
    { method, headers, body }: Request,
    url: URL,
    { accessKeyId, secretAccessKey, sessionToken }: S3Credentials,
  ): Promise<Record<string, string>> {
    const hash = body && Buffer.from(await subtle.digest('SHA-256', body)).toString('hex');
    // There is one for each day and each secret key.
    if (this.#signingKeys.size > 8) this.#signingKeys.clear();
    const signer = new AwsV4Signer({
      method,
      url: url.href,
      headers: { ...headers, ...(hash && { 'x-amz-content-sha256': hash }) },
      accessKeyId,
      secretAccessKey,
      sessionToken,
      service: 's3',
      region: this.address.region,
      cache: this.#signingKeys,
    });
    const signed = Object.fromEntries((await signer.sign()).headers);
    return body ? { ...signed, 'content-length': String(body.length) } : signed;
  }
}
