/**
 * word2vec's binary format. A line of text gives the rows and the dimensions. Each row is then a word, a space and the
 * vector as little-endian float32. The original tool ends a row with a line feed, and gensim does not.
 */
import { isUtf8 } from 'node:buffer';
import { limits } from '../../database/api/limits.js';
import type { ImportRecord } from '../../database/api/types.js';
import { OnyxError } from '../../errors.js';
import { ByteReader } from '../byte-reader.js';
import type { Input } from '../input.js';
import { Notes } from '../notes.js';
import { cutOff, figure, invalid, located } from '../problems.js';
import { checkDimensions, type Table } from '../table/table.js';
import { toId } from '../table/values.js';
import { toVector } from '../table/vector-cell.js';
import { decoderFor } from '../text/decode.js';
import type { ReadOptions } from '../types.js';
import { rowsPerBlock } from './matrix.js';
import { decodeNumbers } from './numbers.js';

interface Header {
  bytes: number;
  rows: number;
  dimensions: number;
}

function headerOf(head: Buffer): Header | undefined {
  const match = /^(\d+) (\d+) ?\r?\n/.exec(head.toString('latin1', 0, 32));
  return match ? { bytes: match[0].length, rows: Number(match[1]), dimensions: Number(match[2]) } : undefined;
}

/** The text format has the same first line. There the next line ends in printed numbers, and the file is text. */
export function isWord2vecBinary(head: Buffer): boolean {
  const header = headerOf(head);
  if (!header) return false;
  const start = head.subarray(header.bytes, header.bytes + 4096);
  const text = start.toString('latin1');
  if (/^\s*[^\r\n]*?([ \t][-+.,\deE]{1,40}){2} *[\r\n]|^[^\r\n]*[-+.,\deE \t]{64}$/.test(text)) return false;
  return (
    /[^\P{Cc}\t\n\r\x7f-\x9f]/u.test(text) ||
    !isUtf8(start.subarray(0, start.length < 4096 ? undefined : start.lastIndexOf(' ')))
  );
}

export async function openWord2vec(input: Input, options: ReadOptions): Promise<Table> {
  const header = headerOf(await input.head(32)) as Header;
  const { rows, dimensions } = header;
  checkDimensions(input.name, dimensions);
  const numbered = options.idColumn === 'none';
  async function* batches(): AsyncGenerator<ImportRecord[]> {
    for await (const records of readRows(input, header, options.encoding)) {
      yield numbered ? records.map(({ id, vector }) => ({ vector, metadata: { word: id } })) : records;
    }
  }
  const columns = numbered ? { metadata: ['word'] } : { id: 'word', metadata: [] };
  return {
    format: 'text',
    variant: 'word2vec binary',
    rows,
    dimensions,
    columns,
    bare: false,
    notes: new Notes(),
    batches,
  };
}

async function* readRows(input: Input, header: Header, encoding: string | undefined): AsyncGenerator<ImportRecord[]> {
  const { name } = input;
  const promise = `its first line promises ${figure(header.rows)} rows`;
  const reader = new ByteReader(input.read());
  const decoder = decoderFor(await reader.read(header.bytes), encoding);
  const vectorBytes = 4 * header.dimensions;
  const recordOf = (word: Buffer, values: Buffer): ImportRecord => {
    const vector = toVector(decodeNumbers(values, 'f4'));
    try {
      return { id: toId(decoder.decode(word).replace(/^\r?\n/, ''), true), vector };
    } catch (error) {
      if (error instanceof OnyxError) throw error;
      const cause = `its word is not valid ${decoder.encoding.toUpperCase()}. Give --encoding, such as windows-1252.`;
      throw new OnyxError('INVALID_ARGUMENT', cause);
    }
  };
  try {
    for (let row = 0; row < header.rows; ) {
      const block = await reader.peek(rowsPerBlock(vectorBytes) * vectorBytes + 2 * limits.idBytes);
      const records: ImportRecord[] = [];
      let used = 0;
      for (; row < header.rows; row++) {
        const space = block.indexOf(' ', used);
        const end = space + 1 + vectorBytes;
        if (space < 0 || end > block.length) break;
        try {
          records.push(recordOf(block.subarray(used, space), block.subarray(space + 1, end)));
        } catch (error) {
          throw located(`${name}, row ${figure(row + 1)}`, error);
        }
        used = end;
      }
      if (used === 0) throw cutOff(name, `${promise}, but it holds ${figure(row)}`);
      await reader.read(used);
      yield records;
    }
    if (/\S/.test((await reader.peek(16)).toString('latin1'))) throw invalid(name, `${promise}, but it holds more.`);
  } finally {
    await reader.close();
  }
}
