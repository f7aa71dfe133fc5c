import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';
import { OnyxError } from '../errors.js';
import { warnProcess } from '../warning.js';
import { isMusl } from './libc.js';

/** Kept where the build's workers inherit it, so that they do not warn again. */
const WARNED = 'onyx-ann:warned';

type Loaded = { addon: object } | { failure: unknown };

let loaded: Loaded | undefined;

function load(): Loaded {
  try {
    const require = createRequire(import.meta.url);
    const root = fileURLToPath(new URL('../..', import.meta.url));
    const findAndLoad = require('node-gyp-build') as { (root: string): object; path(root: string): string };
    // musl would load a build for glibc and stand in for that library, though their structures differ. node-gyp-build
    // rules that out only on Alpine, and only for a prebuild.
    if (isMusl() && readFileSync(findAndLoad.path(root)).includes('libc.so.6')) {
      return { failure: new Error('The addon was built for glibc, and this Node runs on musl.') };
    }
    return { addon: findAndLoad(root) };
  } catch (failure) {
    return { failure };
  }
}

/** The addon, or why it does not load, whatever back end was asked for. */
export function loadAddon(): Loaded {
  loaded ??= load();
  return loaded;
}

function requestedBackend(): string {
  const requested = process.env.ONYX_BACKEND ?? '';
  if (['', 'native', 'portable'].includes(requested)) return requested;
  throw new OnyxError('INVALID_ARGUMENT', `ONYX_BACKEND is "${requested}". Set it to native or portable, or unset it.`);
}

/**
 * The addon, seen as the group of functions that the caller needs, or undefined where the TypeScript twins must serve.
 * Call it when an object is built, not per batch, and not at import: `ONYX_BACKEND` is read each time.
 */
export function nativeAddon<Functions>(): Functions | undefined {
  const requested = requestedBackend();
  if (requested === 'portable') return undefined;
  const outcome = loadAddon();
  if ('addon' in outcome) return outcome.addon as Functions;
  const remedy = 'Install a C compiler and run "npm rebuild onyx-ann".';
  if (requested === 'native') {
    const message = `ONYX_BACKEND is native, but the addon does not load. ${remedy}`;
    throw new OnyxError('INVALID_ARGUMENT', message, { cause: outcome.failure });
  }
  if (!getEnvironmentData(WARNED)) {
    setEnvironmentData(WARNED, true);
    warnProcess(`Onyx's addon does not load, so it uses the slower portable back end. ${remedy}`);
  }
  return undefined;
}
