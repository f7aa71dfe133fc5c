/** NumPy's npy: a short header that is a Python dictionary of type, order and shape, and then the array's raw items. */
import { quote } from '../../errors.js';
import type { Input } from '../input.js';
import { fileLimits } from '../limits.js';
import { cutOff, invalid } from '../problems.js';
import { type NamedArray, rowShape } from './arrays.js';
import { checkLength, type RowLayout, rowBlocks, rowsPerBlock } from './matrix.js';
import { decodeNumbers, isNumberType, type Numbers } from './numbers.js';

interface Header {
  bytes: number;
  /** NumPy's type code without the byte order, such as `f4` or `U12`. */
  type: string;
  bigEndian: boolean;
  fortran: boolean;
  shape: number[];
}

/** Opens one array in NumPy's format. `label` is its name within an npz file. */
export async function openNpy(input: Input, label = ''): Promise<NamedArray> {
  const header = await readHeader(input);
  const { type, shape, bigEndian } = header;
  const itemBytes = Number(type.slice(1)) * (type.startsWith('U') ? 4 : 1);
  const kind = kindOf(type, itemBytes);
  const layoutOf = (rows: number, width: number): RowLayout => {
    return { headerBytes: header.bytes, rowBytes: width * itemBytes, rows };
  };
  const { rows, width } = rowShape(shape);
  if (kind === 'number' && width > 0) checkLength(input.name, input.size, layoutOf(rows, width));
  const transposed = header.fortran && rows > 1 && width > 1;
  if (transposed && !input.rereadable) checkLength(input.name, (await input.hold()).length, layoutOf(rows, width));

  async function* blocks(): AsyncGenerator<Numbers | unknown[]> {
    const layout = layoutOf(rows, width);
    for await (const block of transposed ? transposedBlocks(input, layout, width) : rowBlocks(input, layout)) {
      if (isNumberType(type)) yield decodeNumbers(block, type, bigEndian);
      else if (kind === 'boolean') yield Array.from(block, Boolean);
      else yield decodeStrings(input.name, block, header, itemBytes);
    }
  }
  return { name: label, shape, kind, blocks };
}

function kindOf(type: string, itemBytes: number): NamedArray['kind'] {
  if (isNumberType(type)) return 'number';
  if (type === 'b1') return 'boolean';
  if (/^[US]/.test(type) && itemBytes > 0 && itemBytes <= fileLimits.lineBytes) return 'string';
  if (type.startsWith('O')) return 'pickled Python objects';
  return type.startsWith('c') ? 'complex numbers' : 'values of another type';
}

async function readHeader(input: Input): Promise<Header> {
  const head = await input.head(2 ** 17);
  if (head.toString('latin1', 0, 6) !== '\x93NUMPY')
    throw invalid(input.name, 'it does not begin as an npy file does.');
  if (head.length < 12) throw cutOff(input.name, 'it ends inside its header');
  const bytes = head[6] === 1 ? 10 + head.readUInt16LE(8) : 12 + head.readUInt32LE(8);
  if (bytes > head.length) throw cutOff(input.name, 'it ends inside its header');
  const text = head.toString('latin1', 10, bytes);
  const shape = /['"]shape['"]:\s*\(([\d\s,L]*)\)/.exec(text)?.[1];
  const order = /['"]fortran_order['"]:\s*(True|False)/.exec(text)?.[1];
  if (shape === undefined || !order) throw invalid(input.name, `its header is damaged: ${quote(text)}. Save it again.`);
  const [, byteOrder, type = 'V'] = /['"]descr['"]:\s*['"]([<>|=]?)([^'"]+)/.exec(text) ?? [];
  return {
    bytes,
    type,
    bigEndian: byteOrder === '>',
    fortran: order === 'True',
    shape: (shape.match(/\d+/g) ?? []).map(Number),
  };
}

/** In Fortran order each column is contiguous, so a block of rows takes one read from every column. */
async function* transposedBlocks(input: Input, layout: RowLayout, width: number): AsyncGenerator<Buffer> {
  const file = await input.seekable();
  checkLength(input.name, file.size, layout);
  const { rows = 0, rowBytes, headerBytes } = layout;
  const itemBytes = rowBytes / width;
  const step = 32 * rowsPerBlock(rowBytes);
  for (let first = 0; first < rows; first += step) {
    const count = Math.min(step, rows - first);
    const block = Buffer.allocUnsafe(count * rowBytes);
    for (let column = 0; column < width; column++) {
      const items = await file.read(headerBytes + (column * rows + first) * itemBytes, count * itemBytes);
      scatter(items, block.subarray(column * itemBytes), itemBytes, rowBytes);
    }
    yield block;
  }
  input.release();
}

function scatter(items: Buffer, target: Buffer, itemBytes: number, stride: number): void {
  for (let from = 0, to = 0; from < items.length; from += itemBytes, to += stride) {
    for (let byte = 0; byte < itemBytes; byte++) target[to + byte] = items[from + byte];
  }
}

/** `U` is UTF-32 and `S` is bytes, both padded with zeros. */
function decodeStrings(name: string, block: Buffer, { type, bigEndian }: Header, itemBytes: number): unknown[] {
  const strings: unknown[] = [];
  for (let start = 0; start < block.length; start += itemBytes) {
    const item = block.subarray(start, start + itemBytes);
    const units = type.startsWith('S') ? item : (decodeNumbers(item, 'u4', bigEndian) as Uint32Array);
    const used = units.subarray(0, units.findLastIndex((unit) => unit !== 0) + 1);
    if (used.some((unit) => unit > 0x10ffff)) throw invalid(name, 'one of its strings is damaged. Save it again.');
    strings.push(used instanceof Uint8Array ? used : Array.from(used, (unit) => String.fromCodePoint(unit)).join(''));
  }
  return strings;
}
