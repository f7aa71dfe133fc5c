// Checks the options of `open`, and fills in their defaults.
import { totalmem } from 'node:os';
import { resolve } from 'node:path';
import type { Clock } from '../clock/clock.js';
import type { IoEvent } from '../disk/traced-disk.js';
import { flag, invalid, masterKeyOf, observerOf, pathOf, wholeNumber } from './api/arguments.js';
import type { OpenOptions } from './api/handles.js';
import { reportTo } from './api/progress.js';
import type { DatabaseOptions } from './database.js';
import { DEFAULT_PARAMETERS, type Parameters } from './planning/capacity.js';

export const OPTION_KEYS = [
  'key',
  'create',
  'readOnly',
  'cacheDir',
  's3',
  'anchor',
  'acceptRollback',
  'trustCache',
  'memory',
  'workMemory',
  'timing',
  'tickMicroseconds',
  'onProgress',
  'onNotice',
  'onIo',
] as const;

export interface CheckedOptions {
  key: Uint8Array;
  create: boolean;
  readOnly: boolean;
  acceptRollback: boolean;
  cacheRoot: string | undefined;
  onIo: ((event: IoEvent) => void) | undefined;
  /** What the database keeps, as a writer or as a replica. */
  shared: Pick<DatabaseOptions, 'resources' | 'memoryBytes' | 'trustCache' | 'report' | 'notify'>;
}

/** In a container the machine's memory is not ours to use. */
function shareOfMemory(share: number): number {
  return Math.floor(share * Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY));
}

function checkReadOnly(options: OpenOptions): void {
  const other = (['create', 'acceptRollback', 'trustCache'] as const).find((name) => options[name]);
  if (other)
    throw invalid(`readOnly does not go with ${other}: a replica makes nothing, accepts nothing and uses no seal.`);
}

export function checkOpenOptions(
  options: OpenOptions,
  parameters?: Partial<Parameters>,
  clock?: Clock,
): CheckedOptions {
  const key = masterKeyOf(options.key);
  const create = flag(options.create, 'create', true);
  const readOnly = flag(options.readOnly, 'readOnly', false);
  if (readOnly) checkReadOnly(options);
  return {
    key,
    create,
    readOnly,
    acceptRollback: flag(options.acceptRollback, 'acceptRollback', false),
    cacheRoot: options.cacheDir === undefined ? undefined : resolve(pathOf(options.cacheDir, 'cacheDir')),
    onIo: observerOf(options.onIo, 'onIo'),
    shared: {
      resources: {
        parameters: { ...DEFAULT_PARAMETERS, ...parameters },
        workBytes: wholeNumber(options.workMemory ?? shareOfMemory(1 / 2), 'workMemory (in bytes)'),
        clock,
      },
      memoryBytes: wholeNumber(options.memory ?? shareOfMemory(3 / 4), 'memory (in bytes)'),
      trustCache: flag(options.trustCache, 'trustCache', false),
      report: reportTo(observerOf(options.onProgress, 'onProgress')),
      notify: observerOf(options.onNotice, 'onNotice') ?? ((): void => undefined),
    },
  };
}
