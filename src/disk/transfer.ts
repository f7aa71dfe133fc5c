import { dirname } from 'node:path';
import { hasCode, OnyxError } from '../errors.js';
import type { Disk, DiskFile, OpenMode } from './disk.js';

/** Fills `into`, completing short reads. Returns false if the file ends first. */
export async function readFully(file: Pick<DiskFile, 'read'>, into: Uint8Array, offset: number): Promise<boolean> {
  for (let done = 0; done < into.length; ) {
    const moved = await file.read(into.subarray(done), offset + done);
    if (moved === 0) return false;
    done += moved;
  }
  return true;
}

/** Writes all of `bytes`, completing short writes. */
export async function writeFully(file: Pick<DiskFile, 'write'>, bytes: Uint8Array, offset: number): Promise<void> {
  for (let done = 0; done < bytes.length; ) {
    const moved = await file.write(bytes.subarray(done), offset + done);
    if (moved === 0) throw new OnyxError('IO', 'The disk accepts no more bytes. Check its free space.');
    done += moved;
  }
}

/** Opens a file for the length of `use`. What matters was synced by then, so a failure to close is not reported. */
export async function withFile<Result>(
  disk: Disk,
  path: string,
  mode: OpenMode,
  use: (file: DiskFile) => Promise<Result>,
): Promise<Result> {
  const file = await disk.open(path, mode);
  try {
    return await use(file);
  } finally {
    await bestEffort(file.close());
  }
}

/** Waits for tidying whose failure loses nothing, and must not hide an earlier error. A bug in it is still thrown. */
export async function bestEffort(work: Promise<unknown> | undefined): Promise<void> {
  await work?.catch((error) => {
    if (!(error instanceof OnyxError)) throw error;
  });
}

/** Lets a request run behind the caller's work. Its failure is reported when it is next awaited, if ever. */
export function inBackground<Result>(request: Promise<Result>): Promise<Result> {
  request.catch(() => undefined);
  return request;
}

/** The result of `work`, or undefined if the path that it needs does not exist. */
export async function unlessMissing<Result>(work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND')) return undefined;
    throw error;
  }
}

/** Replaces a small file, so that a crash leaves the old contents or the new. */
export async function replaceFile(disk: Disk, path: string, bytes: Uint8Array): Promise<void> {
  await withFile(disk, `${path}.new`, 'create', async (file) => {
    await writeFully(file, bytes, 0);
    await file.sync();
  });
  await disk.rename(`${path}.new`, path);
  await disk.syncDirectory(dirname(path));
}

/** Makes a directory and any missing parents, so that they survive a power cut. */
export async function makeDirectories(disk: Disk, directory: string): Promise<void> {
  let made = await unlessMissing(disk.makeDirectory(directory));
  if (made === undefined) {
    await makeDirectories(disk, dirname(directory));
    made = await disk.makeDirectory(directory);
  }
  if (made) await disk.syncDirectory(dirname(directory));
}
