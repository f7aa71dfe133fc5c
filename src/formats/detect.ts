/**
 * Tells a file's format from its first bytes and its name. It tries signatures, then the bare format that the name
 * suggests, then text, then any bare format. Known formats that cannot be read get a message of their own.
 */
import { extname } from 'node:path';
import { isBare } from './binary/bare.js';
import { detectBare, fits, type Glimpse } from './binary/detect-bare.js';
import { isWord2vecBinary } from './binary/word2vec.js';
import type { Input } from './input.js';
import { EmptyFile, invalid } from './problems.js';
import { decoderFor } from './text/decode.js';
import { detectText } from './text/detect-text.js';
import { type ImportFormat, importFormats, type ReadOptions } from './types.js';

/** Enough for a few rows of the widest vectors. */
const glimpseBytes = 2 ** 19;

const signatures: [string, ImportFormat][] = [
  ['\x93NUMPY', 'npy'],
  ['PK\x03\x04', 'npz'],
  ['PK\x05\x06', 'npz'],
  ['PAR1\x15', 'parquet'],
  ['\x89HDF\r\n\x1a\n', 'hdf5'],
];

const strangers: [string, string][] = [
  ['ARROW1', 'it is an Arrow or Feather file. Save it as Parquet.'],
  ['\xff\xff\xff\xff', 'it looks like an Arrow stream. Save it as Parquet.'],
  ['\x28\xb5\x2f\xfd', 'it is packed with zstd. Unpack it first, or pipe it in with zstd -dc.'],
  ['\xfd7zXZ', 'it is packed with xz. Unpack it first, or pipe it in with xz -dc.'],
  ['BZh91AY', 'it is packed with bzip2. Unpack it first, or pipe it in with bzip2 -dc.'],
  ['\x80\x04\x95', 'it is a Python pickle, which only Python can read. Save it as Parquet or npy.'],
  ['\x80\x05\x95', 'it is a Python pickle, which only Python can read. Save it as Parquet or npy.'],
  ['\xd0\xcf\x11\xe0', 'it is an Excel or other Office file. Save it as CSV.'],
  ['\xba\x16\x4f\x2f', 'it is a fastText model. Import the .vec file that comes with it.'],
  ['SQLite format 3', 'it is an SQLite database. Export the table as CSV or JSON.'],
  ['version https://git-lfs', 'it is a Git LFS pointer, not the data. Fetch that with git lfs pull.'],
  ['<!DOCTYPE html', 'it is a web page, not the data. Check the address that it was downloaded from.'],
];

const aliases = new Map<string, ImportFormat>([
  ['h5', 'hdf5'],
  ['pq', 'parquet'],
  ['ndjson', 'jsonl'],
  ['tab', 'tsv'],
  ['txt', 'text'],
  ['vec', 'text'],
]);

/** A name's extension in lower case, before any `.gz`. */
export function extensionOf(name: string): string {
  return extname(name.toLowerCase().replace(/\.gz$/, '')).slice(1);
}

export async function glimpseAt(input: Input): Promise<Glimpse> {
  const head = await input.head(glimpseBytes);
  if (head.length === 0) throw new EmptyFile(input.name);
  return { name: input.name, head, size: head.length < glimpseBytes ? head.length : input.size };
}

export function signedFormat(head: Buffer): ImportFormat | undefined {
  return signatures.find(([signature]) => head.toString('latin1', 0, signature.length) === signature)?.[1];
}

/** The content decides wherever it can; the name settles what it leaves open. */
export function detectFormat(glimpse: Glimpse, options: ReadOptions): ImportFormat {
  const { name, head } = glimpse;
  const extension = extensionOf(name);
  const named = importFormats.find((format) => format === extension) ?? aliases.get(extension);
  const signed = signedFormat(head);
  if (signed) return signed;
  if (isBare(named) && fits(glimpse, named)) return named;
  for (const [signature, cause] of strangers) {
    if (head.toString('latin1', 0, signature.length) === signature) throw invalid(name, cause);
  }
  if (head.toString('latin1', 257, 263) === 'ustar\0' || head.toString('latin1', 257, 264) === 'ustar  ') {
    throw invalid(name, 'it is a tar archive. Unpack it, and name the files inside.');
  }
  if (isWord2vecBinary(head)) return 'text';
  const text = asText(head, options);
  if (text !== undefined) return detectText(text, named);
  // A file that is named for a bare format and cut off may fit a narrower type by chance.
  if (isBare(named)) return misnamed(glimpse) ?? named;
  const format = detectBare(glimpse) ?? (named === 'text' ? undefined : named);
  if (format) return format;
  throw invalid(
    name,
    `it holds no vectors in a format that Onyx knows, or is cut off. If it is one of these, give --format: ${importFormats.join(', ')}.`,
  );
}

/** The format of a file with the wrong extension. fvecs needs two rows, since almost any bytes fit a single one. */
function misnamed(glimpse: Glimpse): ImportFormat | undefined {
  const { head, size } = glimpse;
  if (size !== undefined && fits(glimpse, 'fbin')) return 'fbin';
  return fits(glimpse, 'fvecs') && head.length > 4 + 4 * head.readUInt32LE(0) ? 'fvecs' : undefined;
}

/** Binary headers are small numbers, and so are full of control characters. */
function asText(head: Buffer, options: ReadOptions): string | undefined {
  const text = decoderFor(head, options.encoding, false).decode(head);
  const controls = (part: string): number => part.match(/[^\P{Cc}\t\n\r\x7f-\x9f]/gu)?.length ?? 0;
  const start = text.slice(0, 4096);
  return controls(text.slice(0, 4)) === 0 && controls(start) <= 2 + start.length / 50 ? text : undefined;
}
