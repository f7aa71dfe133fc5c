// A sheet is a part of the roster that has moved out of the manifest. It is written once, and like the manifest it
// holds the only keys, so there are two copies. docs/format.md describes its lines.

import { Breather } from '../../breather.js';
import { deriveKey, SALT_BYTES, type Secret } from '../../crypto/keys.js';
import { SealedReader, SealedWriter, type StreamPlace } from '../../crypto/sealed-stream.js';
import { hasCode, OnyxError } from '../../errors.js';
import { bestEffort } from '../../promises.js';
import { type Site, withListedFile } from '../site.js';
import { writeZeros } from '../snapshot.js';
import {
  fromBase64,
  isFromNewerRelease,
  isSound,
  type ManifestEntry,
  newerVersion,
  paddingOf,
  type Sheet,
  toBase64,
  VAULT_FILE,
} from './manifest.js';

const TOKEN_BYTES = 8;
const PIECE_BYTES = 64 * 1024;
const COPIES = ['a', 'b'] as const;

const SHEET_FILE = /^[0-9a-f]{16}-[ab]\.roster$/;

/** What has become of a collection: its entry, or undefined if it was dropped. */
export type Listing = [id: string, entry: ManifestEntry | undefined];

/** The part of an entry that many collections have in common. */
export type Shape = Pick<ManifestEntry, 'description' | 'slots' | 'preamble' | 'columns' | 'arrays'>;

export function shapeOf({ description, slots, preamble, columns, arrays }: Shape): Shape {
  return { description, slots, preamble, columns, arrays };
}

/** Whether a manifest could list a file of this name. */
export function isDataFile(name: string): boolean {
  return VAULT_FILE.test(name) || SHEET_FILE.test(name);
}

export function sheetFiles({ token }: Sheet): string[] {
  return COPIES.map((copy) => `${token}-${copy}.roster`);
}

export async function removeSheet({ storage }: Site, sheet: Sheet): Promise<void> {
  for (const name of sheetFiles(sheet)) await bestEffort(storage.remove(name));
}

function placeOf(site: Site, master: Secret, { salt }: Sheet, name: string): Omit<StreamPlace, 'file'> {
  const key = deriveKey(master, 'roster', Buffer.from(salt, 'hex'), Buffer.from(name));
  return { path: site.storage.pathOf(name), key, offset: 0 };
}

/** Each line, and the zeros that it adds to the end so that the length shows no name and no properties. */
function* linesOf(listings: Listing[]): Generator<{ line: string; padding: number }> {
  const firstWith = new Map<unknown, string>();
  for (const [id, entry] of listings) {
    if (!entry) {
      yield { line: `${JSON.stringify({ id, dropped: true })}\n`, padding: 0 };
      continue;
    }
    const { description, slots, preamble, columns, arrays, name, properties, ...own } = entry;
    const like = firstWith.get(description);
    if (!like) firstWith.set(description, id);
    const stored = { ...own, name: toBase64(name), properties: toBase64(properties) };
    yield {
      line: `${JSON.stringify(like ? { ...stored, like } : { ...stored, ...shapeOf(entry) })}\n`,
      padding: paddingOf(stored),
    };
  }
}

/** Returns the number of plain bytes. */
async function writeLines(writer: SealedWriter, listings: Listing[]): Promise<number> {
  const breather = new Breather();
  let [bytes, zeros] = [0, 0];
  for (const { line, padding } of linesOf(listings)) {
    const encoded = Buffer.from(line);
    await writer.write(encoded);
    await breather.breathe();
    bytes += encoded.length;
    zeros += padding;
  }
  await writeZeros(writer, zeros);
  await writer.finish();
  return bytes + zeros;
}

/** Writes both copies, durably. They count for nothing until a manifest lists them. */
export async function writeSheet(site: Site, master: Secret, listings: Listing[]): Promise<Sheet> {
  const [token, salt] = [TOKEN_BYTES, SALT_BYTES].map((bytes) => site.random.bytes(bytes).toString('hex'));
  const sheet = { token, salt, bytes: 0 };
  try {
    for (const name of sheetFiles(sheet)) {
      await site.storage.create(name, async (file) => {
        sheet.bytes = await writeLines(new SealedWriter({ file, ...placeOf(site, master, sheet, name) }), listings);
      });
    }
    await site.storage.settle();
    return sheet;
  } catch (error) {
    await removeSheet(site, sheet);
    throw error;
  }
}

/** Shows `visit` each line of one copy. It reads on through the zeros, since where they begin is a secret. */
function readLines(
  site: Site,
  master: Secret,
  sheet: Sheet,
  name: string,
  visit: (line: string) => void,
): Promise<void> {
  return withListedFile(site, name, async ({ file }) => {
    const reader = new SealedReader({ file, ...placeOf(site, master, sheet, name) }, sheet.bytes);
    const piece = Buffer.alloc(PIECE_BYTES);
    let unfinished = Buffer.alloc(0);
    for (let done = 0; done < sheet.bytes; done += PIECE_BYTES) {
      const part = piece.subarray(0, sheet.bytes - done);
      await reader.read(part);
      if (part[0] === 0) continue;
      const bytes = Buffer.concat([unfinished, part]);
      const end = bytes.lastIndexOf('\n');
      if (end > 0) for (const line of bytes.toString('utf8', 0, end).split('\n')) visit(line);
      unfinished = bytes.subarray(end + 1);
    }
  });
}

function listingOf(line: string, shapes: Map<string, Shape>): Listing {
  const stored = JSON.parse(line) as ManifestEntry & { like?: string; dropped?: boolean };
  if (stored.dropped) return [stored.id, undefined];
  const { like, ...entry } = stored;
  if (like === undefined) shapes.set(entry.id, shapeOf(entry));
  else Object.assign(entry, shapes.get(like));
  if (isFromNewerRelease(entry)) throw newerVersion('uses a feature of a later release');
  if (!isSound(entry)) throw new SyntaxError('An entry is unsound.');
  entry.name = fromBase64(entry.name);
  entry.properties = fromBase64(entry.properties);
  return [entry.id, entry];
}

async function readCopy(site: Site, master: Secret, sheet: Sheet, name: string): Promise<Listing[]> {
  const listings: Listing[] = [];
  const shapes = new Map<string, Shape>();
  try {
    await readLines(site, master, sheet, name, (line) => listings.push(listingOf(line, shapes)));
    return listings;
  } catch (cause) {
    if (cause instanceof OnyxError) throw cause;
    throw new OnyxError('CORRUPT', `${site.storage.pathOf(name)} holds an unsound entry. Restore a backup.`, { cause });
  }
}

/** `isWhole` is false if the first copy was damaged, and the second was read in its place. */
export async function readSheet(
  site: Site,
  master: Secret,
  sheet: Sheet,
): Promise<{ listings: Listing[]; isWhole: boolean }> {
  const [first, second] = sheetFiles(sheet);
  try {
    return { listings: await readCopy(site, master, sheet, first), isWhole: true };
  } catch (error) {
    if (!hasCode(error, 'CORRUPT')) throw error;
    return { listings: await readCopy(site, master, sheet, second), isWhole: false };
  }
}

/** Authenticates every byte of both copies. */
export async function verifySheet(site: Site, master: Secret, sheet: Sheet): Promise<void> {
  for (const name of sheetFiles(sheet)) await readLines(site, master, sheet, name, () => undefined);
}
