import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { OnyxError, quote } from '../errors.js';
import { columnTypes, importFormats, type ReadOptions } from './types.js';

/** Refuses an option that could be right for no file. */
export function checkOptions(options: ReadOptions): void {
  const { format, encoding } = options;
  if (format !== undefined && !importFormats.includes(format)) {
    throw refusal(format, `a format. --format takes ${importFormats.join(', ')}.`);
  }
  if (encoding !== undefined && (normalizeEncoding(encoding) ?? 'replacement') === 'replacement') {
    throw refusal(encoding, 'an encoding. --encoding takes names such as windows-1252, shift_jis and gbk.');
  }
  for (const type of Object.values(options.columnTypes ?? {})) {
    if (!columnTypes.includes(type)) throw refusal(type, `a type. --column-type takes ${columnTypes.join(', ')}.`);
  }
}

function refusal(given: string, wanted: string): OnyxError {
  return new OnyxError('INVALID_ARGUMENT', `${quote(given)} is not ${wanted}`);
}
