import { dirname } from 'node:path';
import { OnyxError } from '../errors.js';
import { bestEffort, unlessMissing } from '../promises.js';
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
