// Copies collections' files into a backup, as they are, and authenticates all that it has copied.
import { readFully, writeFully } from '../../disk/transfer.js';
import { OnyxError } from '../../errors.js';
import { sum } from '../../sum.js';
import { Contents } from '../contents.js';
import { WriteBrake } from '../custody.js';
import { commitsBetween } from '../log/log-reader.js';
import type { LogHead, ManifestEntry } from '../manifest/manifest.js';
import { type OpenFile, onListedFile, type Site, withListedFile } from '../site.js';

const COPY_BYTES = 2 ** 20;
/** Each append is a sync, or a round trip. */
const APPEND_BYTES = 8 * 2 ** 20;

export type BackupReport = (phase: 'copying' | 'verifying', done: number, total: number) => void;

interface Route {
  from: Site;
  to: Site;
  onMoved: (bytes: number) => void;
}

/** Each part is valid until the next is asked for. */
async function* partsOf(
  { file, path }: OpenFile,
  range: { start: number; end: number; partBytes: number },
): AsyncGenerator<{ part: Uint8Array; offset: number }, void> {
  const { start, end, partBytes } = range;
  const buffer = new Uint8Array(Math.min(partBytes, end - start));
  for (let offset = start; offset < end; offset += partBytes) {
    const part = buffer.subarray(0, end - offset);
    if (!(await readFully(file, part, offset))) {
      throw new OnyxError('CORRUPT', `${path} is cut short, so it cannot be backed up. Restore an earlier backup.`);
    }
    yield { part, offset };
  }
}

function copyFile({ from, to, onMoved }: Route, name: string, bytes: number): Promise<void> {
  return withListedFile(from, name, (source) =>
    to.storage.create(
      name,
      async (target) => {
        for await (const { part, offset } of partsOf(source, { start: 0, end: bytes, partBytes: COPY_BYTES })) {
          await writeFully(target, part, offset);
          onMoved(part.length);
        }
      },
      bytes,
    ),
  );
}

function extendLog({ from, to, onMoved }: Route, name: string, start: number, end: number): Promise<void> {
  return withListedFile(from, name, async (source) => {
    for await (const { part, offset } of partsOf(source, { start, end, partBytes: APPEND_BYTES })) {
      await onListedFile(to, name, to.storage.append(name, offset, part, new WriteBrake()));
      onMoved(part.length);
    }
  });
}

async function copy(
  route: Route,
  { snapshots: [snapshot], logs: [log] }: ManifestEntry,
  held?: LogHead,
): Promise<void> {
  if (held) return extendLog(route, log.file, held.bytes, log.head.bytes);
  await copyFile(route, snapshot.file, snapshot.bytes);
  await copyFile(route, log.file, log.head.bytes);
}

async function verify({ to, onMoved }: Route, entry: ManifestEntry, held?: LogHead): Promise<void> {
  if (!held) return Contents.authenticate(to, entry, onMoved);
  const [{ file, head }] = entry.logs;
  await withListedFile(to, file, async (log) => {
    for await (const _changes of commitsBetween({ site: to, entry, log }, held, head));
  });
  onMoved(head.bytes - held.bytes);
}

/** `held` says where each log ends that the backup has already, by its name. It has that log's snapshot too. */
export async function copyCollections(
  { from, to, report }: { from: Site; to: Site; report: BackupReport },
  entries: ManifestEntry[],
  held: Map<string, LogHead>,
): Promise<void> {
  const bytesOf = ({ snapshots: [snapshot], logs: [{ file, head }] }: ManifestEntry): number =>
    (held.has(file) ? 0 : snapshot.bytes) + head.bytes - (held.get(file)?.bytes ?? 0);
  const due = entries.filter((entry) => bytesOf(entry) > 0);
  const totalBytes = sum(due.map(bytesOf));
  for (const [phase, step] of [
    ['copying', copy],
    ['verifying', verify],
  ] as const) {
    let doneBytes = 0;
    const onMoved = (bytes: number): void => {
      doneBytes += bytes;
      report(phase, doneBytes, totalBytes);
    };
    for (const entry of due) await step({ from, to, onMoved }, entry, held.get(entry.logs[0].file));
  }
}
