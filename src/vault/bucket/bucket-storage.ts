// A vault in an S3 bucket. Every object is written once, and only if its name is free:
//
//   NAME                     a snapshot, a sheet of the roster, or the start of a log         upload.ts
//   frames/NAME/TURN-OFFSET  what one append added to a log                                   bucket-log.ts
//   manifest/NUMBER          the manifest                                                     manifests.ts
//   writer/NUMBER            who may write                                                    writer-lock.ts
//   replaced/NAME            since when a file has been waiting to be deleted                 disposal.ts
//   uploading/NAME           an upload that has to be aborted if its writer dies              upload.ts
//
// Until `lock` is called, and after the lock is released, it only reads.
import type { Clock } from '../../clock/clock.js';
import type { DiskFile } from '../../disk/disk.js';
import type { IoEvent } from '../../disk/traced-disk.js';
import { assert, OnyxError } from '../../errors.js';
import { bestEffort } from '../../promises.js';
import type { WriteBrake } from '../custody.js';
import { type StoredFile, UNFINISHED_BACKUP, type VaultStorage } from '../storage.js';
import { addressOf } from './address.js';
import { BucketLog, FRAMES_FOLDER, isLog } from './bucket-log.js';
import { Disposal, REPLACED_FOLDER } from './disposal.js';
import { RefusedRequest } from './failures.js';
import { endOf } from './log-index.js';
import { MANIFEST_FOLDER, Manifests } from './manifests.js';
import { Objects } from './objects.js';
import { DEFAULT_KEEP_SECONDS, type S3Options } from './options.js';
import { PieceReader } from './piece-reader.js';
import { Requests } from './requests.js';
import { abortUploadsOf, UPLOADS_FOLDER, Upload } from './upload.js';
import { WRITER_FOLDER, WriterLock } from './writer-lock.js';

/** The name under which the newest manifest is read. */
const MANIFEST = 'manifest';
const OWN_FOLDERS = [FRAMES_FOLDER, MANIFEST_FOLDER, WRITER_FOLDER, REPLACED_FOLDER, UPLOADS_FOLDER];
/** Beyond this many, the log that was used least recently has to be listed again when it is next used. */
const MOST_KNOWN_LOGS = 16_384;

/** What there is only while the lock is held. */
interface Tenure {
  lock: WriterLock;
  disposal: Disposal;
  /** Files that no manifest can have listed yet, so that nobody else reads them. */
  unlisted: Set<string>;
}

function fileOf(bytes: Uint8Array): StoredFile {
  return {
    async read(into, offset) {
      const part = bytes.subarray(offset, offset + into.length);
      into.set(part);
      return part.length;
    },
    size: async () => bytes.length,
    close: async () => undefined,
  };
}

export class BucketStorage implements VaultStorage {
  readonly location: string;
  private readonly objects: Objects;
  private readonly manifests: Manifests;
  private readonly keepMs: number;
  private readonly logs = new Map<string, BucketLog>();
  private readonly readers = new Map<PieceReader, string>();
  private tenure: Tenure | undefined;

  constructor(location: string, options: S3Options = {}, onIo?: (event: IoEvent) => void, clock?: Clock) {
    const address = addressOf(location, options);
    this.location = address.location;
    this.objects = new Objects(new Requests(address, options, onIo, clock));
    this.manifests = new Manifests(this.objects);
    this.keepMs = 1000 * (options.keepSeconds ?? DEFAULT_KEEP_SECONDS);
  }

  pathOf(name: string): string {
    return this.objects.requests.pathOf(name);
  }

  /** A prefix needs no making, and an object is durable once the store has taken it. */
  async make(): Promise<void> {}
  async establish(): Promise<void> {}
  async settle(): Promise<void> {}

  async lock(): Promise<{ release(): Promise<void> }> {
    const { objects, keepMs } = this;
    const lock = await WriterLock.take(objects);
    const [notes, abandoned] = await Promise.all([objects.list(REPLACED_FOLDER), objects.list(UPLOADS_FOLDER)]);
    // This confirms the lock, so those uploads are not a later writer's.
    await this.manifests.claim(lock);
    await Promise.all(abandoned.map(({ name }) => bestEffort(abortUploadsOf(objects, name))));
    const isOpen = (name: string): boolean => [...this.readers.values()].includes(name);
    const disposal = new Disposal({
      objects,
      lock,
      keepMs,
      notes,
      isOpen,
      onDeleted: (name) => this.logs.delete(name),
    });
    const tenure = { lock, disposal, unlisted: new Set<string>() };
    this.tenure = tenure;
    return {
      release: async () => {
        if (this.tenure === tenure) this.tenure = undefined;
        await disposal.stop();
      },
    };
  }

  async confirmLock(): Promise<void> {
    await this.held.lock.confirm();
  }

  /** It names no lock file, so an open tries its key before it fences anyone. */
  async list(): Promise<string[]> {
    const names = (await this.objects.list('')).map(({ name }) => name);
    const files = names.filter((name) => !OWN_FOLDERS.includes(name) && !this.tenure?.disposal.has(name));
    return (await this.manifests.exists()) ? [MANIFEST, ...files] : files;
  }

  async open(name: string): Promise<StoredFile> {
    if (name === MANIFEST) return fileOf(this.found(name, await this.manifests.newest(!this.tenure)));
    const bytes = this.found(name, await this.objects.sizeOf(name));
    const log = isLog(name) ? this.remembered(name, bytes) : undefined;
    const pieces = log?.pieces ?? [{ key: name, start: 0, bytes }];
    const reader = new PieceReader(this.objects);
    this.readers.set(reader, name);
    return {
      read: async (into, offset) => {
        if (log && offset + into.length > endOf(pieces)) await log.follow(this.tenure?.lock);
        return reader.read(pieces, into, offset);
      },
      size: async () => {
        await (this.tenure ? log?.claim(this.tenure.lock) : log?.follow(undefined));
        return endOf(pieces);
      },
      close: async () => {
        await reader.close();
        this.readers.delete(reader);
        this.tenure?.disposal.deleteIfDue(name);
      },
    };
  }

  async remove(name: string): Promise<void> {
    const { disposal, unlisted } = this.held;
    await (unlisted.has(name) || name === UNFINISHED_BACKUP ? disposal.now(name) : disposal.later(name));
  }

  async create(name: string, fill: (file: Pick<DiskFile, 'write'>) => Promise<void>, bytes?: number): Promise<void> {
    const { lock, disposal, unlisted } = this.held;
    // A backup that was interrupted makes the same names again.
    if (disposal.has(name)) await disposal.now(name);
    const upload = new Upload(this.objects, name, bytes);
    unlisted.add(name);
    try {
      await fill(upload);
      await upload.finish();
    } finally {
      await upload.tidy();
    }
    if (isLog(name)) this.remember(name, new BucketLog(this.objects, name, upload.bytes, lock));
  }

  async append(name: string, offset: number, frame: Uint8Array, brake: WriteBrake): Promise<void> {
    const { lock } = this.held;
    const log = await this.claimed(name, lock);
    await log.append(offset, frame, lock).catch((error) => {
      // Nothing was stored, so writes can go on once the cause is mended.
      if (error instanceof RefusedRequest) throw error;
      return brake.guard(() => Promise.reject(error));
    });
  }

  async cut(name: string, bytes: number, brake: WriteBrake): Promise<void> {
    const { lock } = this.held;
    const log = await this.claimed(name, lock);
    await brake.guard(() => log.cut(bytes, lock));
  }

  async manifestCopies(): Promise<readonly string[]> {
    return [MANIFEST];
  }

  reserveManifest(): Promise<void> {
    return this.confirmLock();
  }

  async writeManifest(manifest: Uint8Array): Promise<void> {
    const { lock, unlisted } = this.held;
    // If this fails, the vault removes nothing more, and a backup removes the manifest before its files.
    await this.manifests.write(manifest, lock);
    unlisted.clear();
  }

  settleManifest(): Promise<void> {
    return this.manifests.removeSuperseded();
  }

  async removeManifest(): Promise<void> {
    await bestEffort(this.manifests.removeFirst(this.held.lock));
  }

  private get held(): Tenure {
    if (this.tenure) return this.tenure;
    throw new OnyxError('LOCKED', `This process does not hold the lock of ${this.location}, so it cannot write there.`);
  }

  private found<Value>(name: string, value: Value | undefined): Value {
    if (value !== undefined) return value;
    throw new OnyxError('NOT_FOUND', `Cannot open ${this.pathOf(name)}: it does not exist.`);
  }

  private async claimed(name: string, lock: WriterLock): Promise<BucketLog> {
    assert(isLog(name), 'only a log grows');
    const baseBytes = this.logs.get(name)?.baseBytes ?? this.found(name, await this.objects.sizeOf(name));
    const log = this.remembered(name, baseBytes);
    await log.claim(lock);
    return log;
  }

  private remembered(name: string, baseBytes: number): BucketLog {
    const known = this.logs.get(name);
    return this.remember(name, known?.baseBytes === baseBytes ? known : new BucketLog(this.objects, name, baseBytes));
  }

  private remember(name: string, log: BucketLog): BucketLog {
    this.logs.delete(name);
    this.logs.set(name, log);
    const [oldest] = this.logs.keys();
    if (this.logs.size > MOST_KNOWN_LOGS) this.logs.delete(oldest);
    return log;
  }
}
