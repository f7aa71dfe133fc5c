// Finds the system call that keeps two writers apart. Node has none, so there is no portable twin: with no native code
// to make the call, opening is refused.
import { OnyxError } from '../errors.js';
import { loadAddon } from '../kernels/addon.js';
import { isMusl } from '../kernels/libc.js';

interface Locks {
  /** Takes an exclusive lock on the open file, without waiting. False if another opener holds it. */
  tryLock(descriptor: number): boolean;
}

/** `ONYX_BACKEND` has no say here, since it only chooses between twins. */
function locksOfAddon(): Locks {
  const loaded = loadAddon();
  if ('addon' in loaded) return loaded.addon as Locks;
  const remedy =
    'Install a compiler (on Alpine: "apk add build-base linux-headers python3") and run "npm rebuild onyx-ann".';
  const message = `On Linux with musl, Onyx locks files with its addon, which does not load. ${remedy}`;
  throw new OnyxError('IO', message, { cause: loaded.failure });
}

function locksOfLibrary(): Promise<Locks> {
  return import('fs-native-extensions').catch((cause) => {
    const remedy = 'It has builds for x64 and arm64 only, and on Linux they need glibc.';
    throw new OnyxError('IO', `Onyx locks files with fs-native-extensions, which does not load. ${remedy}`, { cause });
  });
}

export async function loadLocks(): Promise<Locks> {
  return isMusl() ? locksOfAddon() : locksOfLibrary();
}
