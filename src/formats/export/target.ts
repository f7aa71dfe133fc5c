import { randomBytes } from 'node:crypto';
import { type FileHandle, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Writable } from 'node:stream';
import { fileFailure, invalid } from '../problems.js';

/** Where an export goes. */
export interface Target {
  write(bytes: Uint8Array): Promise<void>;
  /** Writes over the first bytes. Only a plain file can. */
  rewrite?(bytes: Uint8Array): Promise<void>;
  commit(): Promise<void>;
  discard(): Promise<void>;
}

/** `signal` ends the wait for a stream that takes no more. */
export function streamTarget(stream: Writable, signal: AbortSignal | undefined): Target {
  // A failure reaches us through the callback, but is emitted as well, and would end the process if nobody listened.
  const ignore = (): void => {};
  stream.once('error', ignore);
  const finish = async (): Promise<void> => {
    // A write that was given up on may yet fail.
    if (!stream.errored && !stream.writableLength) stream.off('error', ignore);
  };
  const write = (bytes: Uint8Array): Promise<void> =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const onAbort = (): void => reject(signal?.reason);
      signal?.addEventListener('abort', onAbort);
      stream.write(bytes, (error) => {
        signal?.removeEventListener('abort', onAbort);
        if (error) reject(error);
        else resolve();
      });
    });
  return { write, commit: finish, discard: finish };
}

/** Writes under another name and renames, so that the file is whole or absent even after a crash. */
export async function fileTarget(path: string): Promise<Target> {
  const explained = <Result>(work: Promise<Result>): Promise<Result> =>
    work.catch((error) => Promise.reject(fileFailure(path, 'write', error)));
  const existing = await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) throw invalid(path, 'it is a folder. Name a file.');
  if (existing && !existing.isFile()) {
    // A device or a named pipe must not be replaced.
    const device = await explained(open(path, 'w'));
    return {
      write: (bytes) => explained(device.writeFile(bytes)),
      commit: () => device.close(),
      discard: () => device.close(),
    };
  }
  const final = existing ? await explained(realpath(path)) : path;
  const partial = join(dirname(final), `.onyx-${randomBytes(6).toString('hex')}.partial`);
  // The records are in the clear here, so a new file is for its owner alone.
  const file = await explained(open(partial, 'wx', existing ? existing.mode & 0o777 : 0o600));
  return {
    write: (bytes) => explained(file.writeFile(bytes)),
    rewrite: async (bytes) => void (await explained(file.write(bytes, 0, bytes.length, 0))),
    commit: () => explained(publish(file, partial, final)),
    discard: () => file.close().finally(() => rm(partial, { force: true })),
  };
}

async function publish(file: FileHandle, partial: string, final: string): Promise<void> {
  await file.sync();
  await file.close();
  await rename(partial, final);
}
