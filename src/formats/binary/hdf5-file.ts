/**
 * Opens an HDF5 file with h5wasm, which is the HDF5 library built as WebAssembly. The caller must close the file, and
 * pass every failure of the library through `explain`.
 */
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, resolve } from 'node:path';
import type { Dataset, File } from 'h5wasm';
import { OnyxError, quote } from '../../errors.js';
import type { Input } from '../input.js';
import { damaged, invalid } from '../problems.js';

export type Library = typeof import('h5wasm');

interface OpenFile {
  library: Library;
  file: File;
  close(): void;
}

const sourceRemedy = 'Keep that file beside this one, and name this one by its path, not piped or gzipped.';
/** Views of views can form a circle. */
const mostViewLevels = 4;

/**
 * A failure leaves the library with the file half open, and it would fail again even on a repaired copy. This count is
 * part of the address that we import, so that the next read gets a new instance.
 */
let failures = 0;

/** h5wasm's Node build reads the disk. Its browser build has a file system in memory, which keeps a pipe off the disk. */
export async function openFile(input: Input): Promise<OpenFile> {
  const library: Library = await import(
    `${import.meta.resolve(input.path ? '#h5wasm/disk' : '#h5wasm/memory')}?${failures}`
  );
  const module = await library.ready;
  module.activate_throwing_error_handler();
  const path = input.path ? resolve(input.path) : `/${randomUUID()}`;
  if (!input.path) module.FS.writeFile(path, await input.hold(), { canOwn: true } as object);
  const forget = (): void => {
    if (!input.path) module.FS.unlink(path);
  };
  try {
    const file = new library.File(path, 'r');
    const close = (): void => {
      try {
        file.close();
      } catch {
        // It was only read, so nothing is lost; and the failure that led here is the one to report.
        failures++;
      }
      forget();
    };
    return { library, file, close };
  } catch (error) {
    forget();
    throw explain(input.name, error);
  }
}

/** HDF5 reports a whole stack of calls, and the innermost says the most. */
export function explain(name: string, error: unknown): OnyxError {
  if (error instanceof OnyxError) return error;
  failures++;
  const calls = error instanceof Error ? [...error.message.matchAll(/ in \w+\(\): (.+)/g)] : [];
  return damaged(name, 'HDF5', calls.at(-1)?.[1] ?? error);
}

/**
 * A virtual dataset is a view of others. Where one of them cannot be opened, HDF5 reports nothing and gives zeros, so each
 * is opened here first. `path` is that of the file that holds the dataset, unless it is in memory.
 */
export function checkSources(
  place: string,
  library: Library,
  file: File,
  path: string | undefined,
  dataset: Dataset,
  depth = 0,
): void {
  const sources = new Map(dataset.metadata.virtual_sources?.map((source) => [JSON.stringify(source), source]));
  for (const source of sources.values()) {
    // A name with %b stands for a numbered series, of which the first must be there.
    const [fileName, datasetName] = [source.file_name, source.dset_name].map((name) =>
      name.replace(/%[b%]/g, (code) => (code === '%b' ? '0' : '%')),
    );
    const missing = (): OnyxError =>
      invalid(
        place,
        `it is a view of ${quote(datasetName)} in ${quote(fileName)}, which cannot be opened. ${sourceRemedy}`,
      );
    const sourcePath = fileName === '.' ? path : findSource(path, fileName);
    if ((fileName !== '.' && !sourcePath) || depth >= mostViewLevels) throw missing();
    let opened: File | undefined;
    try {
      if (fileName !== '.') opened = new library.File(sourcePath as string, 'r');
      const found = (opened ?? file).get(datasetName);
      if (!(found instanceof library.Dataset)) throw missing();
      checkSources(place, library, opened ?? file, sourcePath, found, depth + 1);
    } catch (error) {
      if (error instanceof OnyxError) throw error;
      failures++;
      throw missing();
    } finally {
      opened?.close();
    }
  }
}

/** The places where HDF5 looks, in its order. An absolute path that leads nowhere is tried by its last part. */
function findSource(path: string | undefined, name: string): string | undefined {
  if (path === undefined) return undefined;
  const relative = isAbsolute(name) ? basename(name) : name;
  return [resolve(dirname(path), name), resolve(dirname(path), relative), resolve(relative)].find(existsSync);
}
