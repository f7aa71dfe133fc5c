import { brotliDecompressSync, crc32, gunzipSync } from 'node:zlib';
import type { ColumnMetaData, Compressors, DecodedArray, SchemaTree } from 'hyparquet';
import { parquetHeader, readPage } from 'hyparquet/src/column.js';
import { convert } from 'hyparquet/src/convert.js';
import { getMaxDefinitionLevel } from 'hyparquet/src/schema.js';
import { compressors } from 'hyparquet-compressors';
import { quote } from '../../errors.js';
import { ByteReader } from '../byte-reader.js';
import { readRange, type Seekable } from '../input.js';
import { fileLimits } from '../limits.js';
import type { Notes } from '../notes.js';
import { invalid, mebibytes, tooLarge } from '../problems.js';
import { type Conversion, conversionOf } from './parquet-values.js';

type Decoder = Parameters<typeof readPage>[2];
type PageHeader = ReturnType<typeof parquetHeader>;

/** A run of one leaf column in Dremel's encoding: a pair of levels for every entry, and the values that are not null. */
interface Levels {
  skipped: 0;
  data: DecodedArray[];
  definitionLevels: Uint8Array;
  repetitionLevels: Uint8Array;
}

const codecs: Compressors = {
  ...compressors,
  GZIP: (bytes, length) => new Uint8Array(gunzipSync(bytes, { maxOutputLength: length })),
  BROTLI: (bytes, length) => new Uint8Array(brotliDecompressSync(bytes, { maxOutputLength: length })),
};

/** A column of nulls has pages with no values. Writers pack that nothing in several ways, and some decoders fail on it. */
const unpackers: Compressors = Object.fromEntries(
  Object.entries(codecs).map(([codec, unpack]) => [
    codec,
    (bytes: Uint8Array, length: number) => (length === 0 ? new Uint8Array() : unpack(bytes, length)),
  ]),
);

/**
 * Reads one leaf column of a row group, a page at a time. hyparquet's own readers decode a whole group at once, and
 * pandas puts up to a million rows in one: gigabytes of embeddings.
 */
export class PageCursor {
  readonly path: string;
  readonly #name: string;
  readonly #bytes: ByteReader;
  readonly #decoder: Decoder;
  readonly #defined: number;
  readonly #conversion: Conversion;
  #dictionary: DecodedArray | undefined;
  #values: DecodedArray = [];
  #definitions: ArrayLike<number> = [];
  #repetitions: ArrayLike<number> = [];
  #entries = 0;
  #nextEntry = 0;
  #nextValue = 0;

  constructor(name: string, file: Seekable, chunk: ColumnMetaData, schemaPath: SchemaTree[], notes: Notes) {
    const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
    const { element, path } = schemaPath[schemaPath.length - 1];
    this.path = path.join('.');
    this.#name = name;
    this.#bytes = new ByteReader(readRange(file, start, start + Number(chunk.total_compressed_size)));
    this.#defined = getMaxDefinitionLevel(schemaPath);
    if (chunk.codec !== 'UNCOMPRESSED' && !unpackers[chunk.codec]) {
      throw invalid(
        name,
        `it is packed with ${chunk.codec}, which Onyx cannot unpack. Save it with Snappy or Zstandard.`,
      );
    }
    this.#conversion = conversionOf(element, (change) => notes.add(`In column ${quote(path[0])}, ${change}.`));
    this.#decoder = {
      ...chunk,
      pathInSchema: path,
      element: this.#conversion.element,
      schemaPath,
      parsers: this.#conversion.parsers,
      compressors: unpackers,
      utf8: false,
    };
  }

  /** The next cells of a column that is not nested. */
  async takeCells(rows: number): Promise<unknown[]> {
    const cells: unknown[] = [];
    while (cells.length < rows) {
      if (this.#nextValue < this.#values.length) cells.push(this.#values[this.#nextValue++]);
      else if (!(await this.#turnPage())) throw new Error(`column ${this.path} ends early`);
    }
    return cells;
  }

  /** The next rows of a nested column. A row begins at repetition level 0, and may go on over a page's end. */
  async takeLevels(rows: number): Promise<Levels> {
    const data: DecodedArray[] = [];
    const definitions: Uint8Array[] = [];
    const repetitions: Uint8Array[] = [];
    let begun = 0;
    let entries = 0;
    while (this.#nextEntry < this.#entries || (await this.#turnPage())) {
      const first = this.#nextEntry;
      let end = first;
      let values = 0;
      for (; end < this.#entries; end++) {
        if (!this.#repetitions[end] && ++begun > rows) break;
        if (!(this.#definitions[end] < this.#defined)) values++;
      }
      entries += end - first;
      this.#checkSize(8 * entries);
      if (this.#nextValue + values > this.#values.length) throw new Error(`column ${this.path} lacks values`);
      data.push(this.#values.slice(this.#nextValue, this.#nextValue + values));
      definitions.push(levelsBetween(this.#definitions, first, end, this.#defined));
      repetitions.push(levelsBetween(this.#repetitions, first, end, 0));
      this.#nextValue += values;
      this.#nextEntry = end;
      if (begun > rows) break;
    }
    if (begun < rows) throw new Error(`column ${this.path} ends early`);
    return {
      skipped: 0,
      data,
      definitionLevels: Buffer.concat(definitions),
      repetitionLevels: Buffer.concat(repetitions),
    };
  }

  async #turnPage(): Promise<boolean> {
    for (let header = await this.#readHeader(); header; header = await this.#readHeader()) {
      const entries = (header.data_page_header ?? header.data_page_header_v2 ?? header.dictionary_page_header)
        ?.num_values;
      this.#checkSize(Math.max(header.uncompressed_page_size, header.compressed_page_size, 4 * (entries ?? 0)));
      const bytes = new Uint8Array(await this.#bytes.read(header.compressed_page_size));
      if (header.crc !== undefined && crc32(bytes) !== header.crc >>> 0) throw new Error("a page's checksum is wrong");
      const page = readPage(
        { view: new DataView(bytes.buffer), offset: 0 },
        header,
        this.#decoder,
        this.#dictionary,
        0,
      );
      if (header.type === 'DICTIONARY_PAGE') {
        this.#dictionary = convert(page.data ?? [], this.#decoder);
        continue;
      }
      this.#values = this.#conversion.finish(page.data ?? []);
      this.#definitions = page.definitionLevels ?? [];
      this.#repetitions = page.repetitionLevels ?? [];
      this.#entries = entries ?? 0;
      this.#nextEntry = this.#nextValue = 0;
      return true;
    }
    return false;
  }

  /** A header does not give its own length, and its statistics may quote long strings. */
  async #readHeader(): Promise<PageHeader | undefined> {
    for (let window = 1024; ; window *= 16) {
      const bytes = new Uint8Array(await this.#bytes.peek(window));
      if (bytes.length === 0) return undefined;
      const isLast = bytes.length < window || window >= fileLimits.lineBytes;
      const reader = { view: new DataView(bytes.buffer), offset: 0 };
      try {
        const header = parquetHeader(reader);
        if (reader.offset >= bytes.length && !isLast) continue;
        if (!(header.compressed_page_size >= 0)) throw new Error('a page has no size');
        await this.#bytes.read(reader.offset);
        return header;
      } catch (error) {
        if (isLast) throw error;
      }
    }
  }

  #checkSize(bytes: number): void {
    if (bytes <= fileLimits.blockBytes) return;
    const limit = mebibytes(fileLimits.blockBytes);
    throw tooLarge(
      this.#name,
      `column ${quote(this.path)} unpacks to more than the limit of ${limit} at once. Write smaller pages.`,
    );
  }
}

/** A page leaves its levels out when they are all alike. */
function levelsBetween(levels: ArrayLike<number>, first: number, end: number, usual: number): Uint8Array {
  if (levels.length === 0) return new Uint8Array(end - first).fill(usual);
  return new Uint8Array((levels as Uint8Array).slice(first, end));
}
