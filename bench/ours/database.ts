import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type CollectionSettings, fileAnchor, type OpenOptions, type Plan, type Progress } from '../../dist/index.js';
import { fileOf, type PreparedSet } from '../data/prepared-set.js';

export const COLLECTION = 'vectors';

/** A `maxRecordBytes` for records with no text. */
export const ID_ONLY_BYTES = 32;
const LEAST_WORK_BYTES = 512e6;

/** The paper's experiments run on its graph. */
export function settingsOf({ dimensions, metric }: PreparedSet): CollectionSettings {
  return { dimensions, metric, maxRecordBytes: ID_ONLY_BYTES, index: 'graph', degree: 32 };
}

/** The `workMemory` of an import. */
export function workBytesFor({ memory }: Plan): number {
  return Math.max(LEAST_WORK_BYTES, Math.ceil(1.25 * memory.buildBytes));
}

/** A home holds a database, its key and its anchor. This is that of the paper's experiments. */
export function homeOf(set: PreparedSet): string {
  return fileOf(set, 'onyx');
}

export function directoryOf(home: string): string {
  return join(home, 'database');
}

export function keyPathOf(home: string): string {
  return join(home, 'onyx.key');
}

export function optionsOf(home: string): OpenOptions {
  return { key: readFileSync(keyPathOf(home)), anchor: fileAnchor(`${keyPathOf(home)}.anchor`) };
}

export function filesUnder(directory: string): { path: string; bytes: number }[] {
  const paths = readdirSync(directory, { recursive: true, encoding: 'utf8' }).map((name) => join(directory, name));
  return paths.filter((path) => statSync(path).isFile()).map((path) => ({ path, bytes: statSync(path).size }));
}

export function bytesUnder(directory: string): number {
  return filesUnder(directory).reduce((total, { bytes }) => total + bytes, 0);
}

/** Adds up the seconds that lead to each phase's reports of progress. */
export function phaseClock(): { seconds: Record<string, number>; onProgress: (progress: Progress) => void } {
  const seconds: Record<string, number> = {};
  let last = performance.now();
  const onProgress = ({ phase }: Progress): void => {
    const now = performance.now();
    seconds[phase] = (seconds[phase] ?? 0) + (now - last) / 1000;
    last = now;
  };
  return { seconds, onProgress };
}
