/** NumPy's npz: a zip file of npy files. yauzl finds the entries, and each is unpacked as a stream when it is read. */
import { crc32, createInflateRaw } from 'node:zlib';
import { type Entry, fromRandomAccessReaderPromise, RandomAccessReader, type ZipFile } from 'yauzl';
import { Input, readRange, type Seekable, unpack } from '../input.js';
import { fileLimits } from '../limits.js';
import { damaged, figure, invalid, quoteAll, tooLarge } from '../problems.js';
import type { NamedArray } from './arrays.js';
import { openNpy } from './npy.js';

const methods = { stored: 0, deflated: 8 };

/** Lets yauzl read a file or a held pipe alike, with no file left open. */
class ZipSource extends RandomAccessReader {
  constructor(private readonly file: Seekable) {
    super();
  }

  override read(
    into: Buffer,
    offset: number,
    length: number,
    position: number,
    done: (error: Error | null, bytesRead?: number) => void,
  ): void {
    this.file.read(position, length).then((bytes) => {
      into.set(bytes, offset);
      done(null, length);
    }, done);
  }
}

export async function openNpz(input: Input): Promise<NamedArray[]> {
  const file = await input.seekable();
  const { zip, entries } = await readDirectory(input.name, file);
  const names = entries.map(nameOf);
  if (names.includes('xl/workbook.xml')) throw invalid(input.name, 'it is an Excel workbook. Save the sheet as CSV.');
  if (names.some((name) => name.endsWith('data.pkl'))) {
    throw invalid(input.name, 'it is a PyTorch file, which only Python can read. Save the tensor with numpy.save.');
  }
  const arrays: NamedArray[] = [];
  for (const entry of entries.filter((entry) => /^(?!__MACOSX\/).*\.npy$/s.test(nameOf(entry)))) {
    const label = nameOf(entry).slice(0, -'.npy'.length);
    const name = `${input.name}, array ${quoteAll([label])}`;
    arrays.push(
      await openNpy(new Input(name, () => entryBytes(name, file, zip, entry), entry.uncompressedSize), label),
    );
  }
  if (arrays.length > 0 || names.length === 0) return arrays;
  throw invalid(input.name, `it is a zip archive of ${quoteAll(names)}, with no NumPy arrays. Unpack it first.`);
}

function nameOf(entry: Entry): string {
  return entry.fileNameRaw.toString();
}

async function readDirectory(name: string, file: Seekable): Promise<{ zip: ZipFile; entries: Entry[] }> {
  try {
    // An array's name is no path, so yauzl must not refuse one such as "/a" or rewrite its backslashes.
    const options = { autoClose: false, decodeStrings: false };
    const zip = await fromRandomAccessReaderPromise(new ZipSource(file), file.size, options);
    if (zip.entryCount > fileLimits.columns) {
      const cause = `it lists more than the limit of ${figure(fileLimits.columns)} arrays.`;
      throw tooLarge(name, `${cause} Stack the vectors into one.`);
    }
    const entries: Entry[] = [];
    for await (const entry of zip.eachEntry()) {
      if (entry.isEncrypted() || !Object.values(methods).includes(entry.compressionMethod)) {
        throw invalid(name, 'it is a zip archive that is encrypted or packed in an unusual way. Unpack it first.');
      }
      entries.push(entry);
    }
    return { zip, entries };
  } catch (error) {
    throw damaged(name, 'zip', error);
  }
}

/** yauzl's own streams verify no checksum. */
async function* entryBytes(name: string, file: Seekable, zip: ZipFile, entry: Entry): AsyncGenerator<Buffer> {
  const { fileDataStart } = await zip
    .readLocalFileHeaderPromise(entry, { minimal: true })
    .catch((error) => Promise.reject(damaged(name, 'npz', error)));
  const stored = readRange(file, fileDataStart, fileDataStart + entry.compressedSize);
  const isPacked = entry.compressionMethod === methods.deflated;
  let checksum = 0;
  for await (const chunk of isPacked ? unpack(name, 'npz', stored, createInflateRaw({ chunkSize: 2 ** 18 })) : stored) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (checksum !== entry.crc32) throw damaged(name, 'npz', 'its checksum is wrong');
}
