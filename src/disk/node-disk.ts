import { type FileHandle, mkdir, readdir, rename, rm, rmdir } from 'node:fs/promises';
import { OnyxError } from '../errors.js';
import { openBlockFile } from './block-file.js';
import type { Disk, DiskFile, DiskLock, OpenMode } from './disk.js';
import { ioError } from './io-error.js';
import { closeHandle, openHandle } from './open-handle.js';
import { loadLocks } from './try-lock.js';

const FLAGS: Record<OpenMode, string> = { read: 'r', write: 'r+', create: 'w+' };

async function attempt<Result>(action: string, path: string, request: () => Promise<Result>): Promise<Result> {
  try {
    return await request();
  } catch (cause) {
    throw ioError(cause, action, path);
  }
}

function fileOf(handle: FileHandle, path: string): DiskFile {
  return {
    read: (into, offset) =>
      attempt('read', path, async () => (await handle.read(into, 0, into.length, offset)).bytesRead),
    write: (bytes, offset) =>
      attempt('write', path, async () => (await handle.write(bytes, 0, bytes.length, offset)).bytesWritten),
    size: () => attempt('measure', path, async () => (await handle.stat()).size),
    truncate: (length) => attempt('truncate', path, () => handle.truncate(length)),
    // fdatasync also writes a changed length, which is all the metadata that we need.
    sync: () => attempt('sync', path, () => handle.datasync()),
    close: () => attempt('close', path, () => closeHandle(handle)),
  };
}

async function makeDirectory(directory: string): Promise<boolean> {
  try {
    await mkdir(directory, 0o700);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

async function remove(path: string): Promise<void> {
  try {
    await rm(path, { force: true });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_FS_EISDIR') throw error;
    await rmdir(path);
  }
}

async function syncDirectory(directory: string): Promise<void> {
  // Windows cannot open a directory to sync it; its file system journals the entries.
  if (process.platform === 'win32') return;
  const handle = await openHandle(directory, 'r');
  await handle.sync().finally(() => closeHandle(handle));
}

/** The lock belongs to the open file, not the process, so it also keeps out a second opener in this process. */
async function lock(path: string): Promise<DiskLock> {
  const { tryLock } = await loadLocks();
  const handle = await openHandle(path, 'a+');
  try {
    if (tryLock(handle.fd)) return { release: () => attempt('unlock', path, () => closeHandle(handle)) };
    throw new OnyxError('LOCKED', `${path} is held by another opener, in this process or another. Close that first.`);
  } catch (error) {
    await closeHandle(handle);
    throw error;
  }
}

/** The real disk. */
export const nodeDisk: Disk = {
  open: async (path, mode) => fileOf(await attempt('open', path, () => openHandle(path, FLAGS[mode])), path),
  openBlocks: openBlockFile,
  list: (directory) => attempt('list', directory, async () => (await readdir(directory)).sort()),
  makeDirectory: (directory) => attempt('make the directory', directory, () => makeDirectory(directory)),
  syncDirectory: (directory) => attempt('sync', directory, () => syncDirectory(directory)),
  rename: (from, to) => attempt('rename', from, () => rename(from, to)),
  remove: (path) => attempt('remove', path, () => remove(path)),
  lock: (path) => attempt('lock', path, () => lock(path)),
};
