// The objects under one prefix, as the rest of the store sees them. None is ever overwritten.
import { createHash } from 'node:crypto';
import { OnyxError } from '../../errors.js';
import { Semaphore } from '../../locks.js';
import type { Requests } from './requests.js';
import { element, elementsIn, textIn } from './xml.js';

export const NO_BYTES: Uint8Array = new Uint8Array(0);
export const ONLY_IF_ABSENT = { 'if-none-match': '*' };
/** Whatever we store has a random salt, or is cipher text, well within this much of its start. */
export const TELLING_BYTES = 4096;
const KEYS_PER_DELETE = 1000;
const MOST_PARALLEL_READS = 128;

/** An object or a folder, by its name within the folder that was listed. A folder's ends in a slash. */
export interface Listed {
  name: string;
  bytes: number;
  /** Changes if the object does. */
  tag: string;
  /** By the store's own clock. */
  ageMs: number;
}

export interface ListOptions {
  after?: string;
  firstOnly?: boolean;
}

/** A number in a name. The width is fixed, so that names sort as their numbers do. */
export function digits(value: number, width: number): string {
  return String(value).padStart(width, '0');
}

export class Objects {
  /** Bulk reads take turns among themselves, so that no commit waits behind them. */
  private readonly reads = new Semaphore(MOST_PARALLEL_READS);

  constructor(readonly requests: Requests) {}

  /** The bytes of a range. There are fewer if the object ends first, and none if it is missing. */
  read(key: string, offset: number, length: number): Promise<Buffer> {
    return this.reads.run(() => this.readAtOnce(key, offset, length));
  }

  async readAtOnce(key: string, offset: number, length: number): Promise<Buffer> {
    const { status, body } = await this.requests.send({
      method: 'GET',
      key,
      headers: { range: `bytes=${offset}-${offset + length - 1}` },
      io: { op: 'read', offset, length },
      accept: [404, 416],
      mostBytes: length,
    });
    return body.subarray(0, status < 300 ? length : 0);
  }

  /** Undefined if the object is missing. */
  async sizeOf(key: string): Promise<number | undefined> {
    const { status, headers } = await this.requests.send({ method: 'HEAD', key, io: { op: 'stat' }, accept: [404] });
    return status === 404 ? undefined : Number(headers['content-length'] ?? 0);
  }

  /** Returns false if the name is taken, perhaps by an earlier try of this very request whose reply was lost. */
  async take(key: string, body: Uint8Array): Promise<boolean> {
    const io = { op: 'write', length: body.length } as const;
    const { status } = await this.requests.send({
      method: 'PUT',
      key,
      headers: ONLY_IF_ABSENT,
      body,
      io,
      accept: [412],
    });
    return status !== 412;
  }

  /** Returns false only if the name is taken by something else. */
  async put(key: string, body: Uint8Array): Promise<boolean> {
    return (await this.take(key, body)) || this.holds(key, body.subarray(0, TELLING_BYTES), body.length);
  }

  async holds(key: string, start: Uint8Array, bytes: number): Promise<boolean> {
    if ((await this.sizeOf(key)) !== bytes) return false;
    return bytes === 0 || (await this.readAtOnce(key, 0, start.length)).equals(start);
  }

  /** What lies directly in a folder, in the order of names. `folder` is empty, or ends in a slash. */
  async list(folder: string, { after, firstOnly }: ListOptions = {}): Promise<Listed[]> {
    const prefix = this.requests.address.prefix + folder;
    const common = { 'list-type': '2', prefix, delimiter: '/', ...(firstOnly && { 'max-keys': '1' }) };
    const listed: Listed[] = [];
    let from: Record<string, string> = after ? { 'start-after': prefix + after } : {};
    for (;;) {
      const { body, headers } = await this.requests.send({
        method: 'GET',
        query: { ...common, ...from },
        io: { op: 'list', keys: [folder] },
        root: 'ListBucketResult',
      });
      const xml = body.toString();
      listed.push(...entriesIn(xml, prefix, Date.parse(headers.date ?? '')));
      // A page may be empty and still not be the last.
      if (textIn(xml, 'IsTruncated') !== 'true' || (firstOnly && listed.length > 0)) return listed;
      const token = textIn(xml, 'NextContinuationToken');
      if (!token || token === from['continuation-token']) {
        throw new OnyxError('IO', `The listing of ${this.requests.pathOf(folder)} breaks off. Check the store.`);
      }
      from = { 'continuation-token': token };
    }
  }

  async remove(key: string): Promise<void> {
    await this.requests.send({ method: 'DELETE', key, io: { op: 'remove' }, accept: [404] });
  }

  async removeMany(keys: string[]): Promise<void> {
    for (let first = 0; first < keys.length; first += KEYS_PER_DELETE) {
      await this.removeBatch(keys.slice(first, first + KEYS_PER_DELETE));
    }
  }

  private async removeBatch(keys: string[]): Promise<void> {
    const objects = keys.map((key) => `<Object>${element('Key', this.requests.address.prefix + key)}</Object>`);
    const body = Buffer.from(`<Delete><Quiet>true</Quiet>${objects.join('')}</Delete>`);
    const reply = await this.requests.send({
      method: 'POST',
      query: { delete: '' },
      headers: { 'content-md5': createHash('md5').update(body).digest('base64') },
      body,
      io: { op: 'remove', keys },
      root: 'DeleteResult',
      // Some stores have no such call.
      accept: [400, 501],
    });
    // A 200 lists the keys that could not be deleted.
    if (reply.status >= 300 || reply.body.includes('<Error>')) for (const key of keys) await this.remove(key);
  }
}

function entriesIn(xml: string, prefix: string, now: number): Listed[] {
  const entries = [...elementsIn(xml, 'Contents'), ...elementsIn(xml, 'CommonPrefixes')].map((inside) => ({
    name: (textIn(inside, 'Key') || textIn(inside, 'Prefix')).slice(prefix.length).toWellFormed(),
    bytes: /^\d{1,15}$/.test(textIn(inside, 'Size')) ? Number(textIn(inside, 'Size')) : 0,
    tag: textIn(inside, 'ETag'),
    ageMs: now - Date.parse(textIn(inside, 'LastModified')) || 0,
  }));
  // A web console makes a "folder" as an object with the folder's own name.
  return entries.filter(({ name }) => name !== '');
}
