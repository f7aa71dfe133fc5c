// Writes one new object from a stream: by one request if it is small, and else in parts, several at once.
import { roundUp } from '../../disk/block-requests.js';
import { assert, OnyxError } from '../../errors.js';
import { bestEffort, inBackground } from '../../promises.js';
import { NO_BYTES, type Objects, ONLY_IF_ABSENT, TELLING_BYTES } from './objects.js';
import { element, elementsIn, textIn } from './xml.js';

/** The store keeps and bills the parts of an unfinished upload, so each has a note here until it is over. */
export const UPLOADS_FOLDER = 'uploading/';
const MIB = 2 ** 20;
/** S3 takes 10,000 parts of 5 MiB to 5 GiB. Some stores also want them all of one size, but the last. */
const PARTS = { most: 10_000, leastBytes: 8 * MIB, inFlight: 4 };
const MOST_OBJECT_BYTES = 5 * 2 ** 40;
/** Joining the parts can take minutes. */
const COMPLETION_SILENCE_MS = 120_000;

export function partBytesFor(totalBytes: number): number {
  return Math.max(PARTS.leastBytes, roundUp(Math.ceil(totalBytes / PARTS.most), MIB));
}

/** Some stores list uploads only by a whole key, which is why the notes name them. */
export async function abortUploadsOf(objects: Objects, key: string): Promise<void> {
  const { requests } = objects;
  const wholeKey = requests.address.prefix + key;
  const { body } = await requests.send({
    method: 'GET',
    query: { uploads: '', prefix: wholeKey },
    io: { op: 'list', keys: [key] },
    root: 'ListMultipartUploadsResult',
  });
  for (const upload of elementsIn(body.toString(), 'Upload')) {
    if (textIn(upload, 'Key') !== wholeKey) continue;
    const query = { uploadId: textIn(upload, 'UploadId') };
    await requests.send({ method: 'DELETE', key, query, io: { op: 'remove' }, accept: [404] });
  }
  await objects.remove(UPLOADS_FOLDER + key);
}

export class Upload {
  bytes = 0;
  private readonly partBytes: number;
  private buffer: Uint8Array;
  private filled = 0;
  private start = NO_BYTES;
  private isInParts = false;
  private uploadId = '';
  /** The tag of each part. */
  private readonly parts: Promise<string>[] = [];

  constructor(
    private readonly objects: Objects,
    private readonly key: string,
    expectedBytes = 0,
  ) {
    if (expectedBytes > MOST_OBJECT_BYTES) throw this.tooLarge();
    this.partBytes = partBytesFor(expectedBytes);
    this.buffer = Buffer.allocUnsafe(Math.min(expectedBytes, this.partBytes));
  }

  async write(bytes: Uint8Array, offset: number): Promise<number> {
    assert(offset === this.bytes, 'a new file is written from its start to its end');
    if (this.filled === this.partBytes) await this.sendPart();
    const taken = bytes.subarray(0, this.partBytes - this.filled);
    this.makeRoom(this.filled + taken.length);
    this.buffer.set(taken, this.filled);
    this.filled += taken.length;
    this.bytes += taken.length;
    return taken.length;
  }

  async finish(): Promise<void> {
    const stored = this.isInParts ? this.complete() : this.objects.put(this.key, this.buffer.subarray(0, this.filled));
    if (await stored) return;
    const message = `Cannot create ${this.objects.requests.pathOf(this.key)}: the name is taken, or the upload was aborted.`;
    throw new OnyxError('IO', message);
  }

  /** Follows success too, since a request to begin that was repeated has begun two uploads. It never fails. */
  async tidy(): Promise<void> {
    await Promise.allSettled(this.parts);
    if (this.isInParts) await bestEffort(abortUploadsOf(this.objects, this.key));
  }

  private makeRoom(bytes: number): void {
    if (bytes <= this.buffer.length) return;
    const larger = Buffer.allocUnsafe(this.isInParts ? this.partBytes : Math.min(2 * bytes, this.partBytes));
    larger.set(this.buffer.subarray(0, this.filled));
    this.buffer = larger;
  }

  private async begin(): Promise<void> {
    const { key, objects } = this;
    this.isInParts = true;
    this.start = Uint8Array.from(this.buffer.subarray(0, TELLING_BYTES));
    await objects.take(UPLOADS_FOLDER + key, NO_BYTES);
    const { body } = await objects.requests.send({
      method: 'POST',
      key,
      query: { uploads: '' },
      body: NO_BYTES,
      io: { op: 'create' },
      root: 'InitiateMultipartUploadResult',
    });
    this.uploadId = textIn(body.toString(), 'UploadId');
  }

  private async sendPart(): Promise<void> {
    if (!this.isInParts) await this.begin();
    if (this.parts.length === PARTS.most) throw this.tooLarge();
    await this.parts.at(-PARTS.inFlight);
    const body = this.buffer.subarray(0, this.filled);
    const sending = this.objects.requests.send({
      method: 'PUT',
      key: this.key,
      query: { partNumber: String(this.parts.length + 1), uploadId: this.uploadId },
      body,
      io: { op: 'write', offset: this.bytes - body.length, length: body.length },
    });
    this.parts.push(inBackground(sending.then(({ headers }) => headers.etag ?? '')));
    this.buffer = NO_BYTES;
    this.filled = 0;
  }

  private async complete(): Promise<boolean> {
    await this.sendPart();
    const tags = await Promise.all(this.parts);
    const parts = tags.map((tag, index) => `<Part>${element('PartNumber', index + 1)}${element('ETag', tag)}</Part>`);
    const { status } = await this.objects.requests.send({
      method: 'POST',
      key: this.key,
      query: { uploadId: this.uploadId },
      headers: ONLY_IF_ABSENT,
      body: Buffer.from(`<CompleteMultipartUpload>${parts.join('')}</CompleteMultipartUpload>`),
      io: { op: 'sync' },
      root: 'CompleteMultipartUploadResult',
      // If a reply was lost, the upload is gone and the object is there.
      accept: [404, 412],
      silenceMs: COMPLETION_SILENCE_MS,
    });
    return status < 300 || this.objects.holds(this.key, this.start, this.bytes);
  }

  private tooLarge(): OnyxError {
    const message = `${this.objects.requests.pathOf(this.key)} is too large for S3, whose objects hold 5 TiB. Use shards.`;
    return new OnyxError('TOO_LARGE', message);
  }
}
