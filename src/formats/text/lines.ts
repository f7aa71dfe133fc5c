/**
 * A file as chunks of text, or as numbered lines. No chunk ends between the two halves of a CRLF, so callers can count
 * line ends one chunk at a time.
 */
import type { OnyxError } from '../../errors.js';
import type { Input } from '../input.js';
import { fileLimits } from '../limits.js';
import { figure, invalid, mebibytes, tooLarge } from '../problems.js';
import type { ReadOptions } from '../types.js';
import { decoderFor, headBytes } from './decode.js';

/** A file's text from the start. A preview may stop early without using a pipe up. */
export type Text = (pass: 'preview' | 'read') => AsyncIterable<string>;

export async function openText(input: Input, { encoding }: ReadOptions): Promise<Text> {
  const head = await input.head(headBytes);
  return (pass) => tidied(input.name, input[pass](), head, encoding);
}

async function* tidied(
  name: string,
  chunks: AsyncIterable<Buffer>,
  head: Buffer,
  encoding: string | undefined,
): AsyncGenerator<string> {
  const decoder = decoderFor(head, encoding);
  let line = 1;
  let blank = 0;
  let heldBack = '';
  const decode = (chunk?: Buffer): string => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      const place = `${name}, line ${figure(line + linesBeforeFault(chunk, head, encoding))}`;
      const remedy = "Save the file as UTF-8, or give --encoding (Excel's is often windows-1252).";
      throw invalid(place, `it is not valid ${decoder.encoding.toUpperCase()}. ${remedy}`);
    }
  };
  for await (const chunk of chunks) {
    const whole = heldBack + decode(chunk);
    heldBack = whole.endsWith('\r') ? '\r' : '';
    const text = heldBack ? whole.slice(0, -1) : whole;
    blank = /[^\s,;|]/.test(text) ? 0 : blank + text.length;
    if (blank > fileLimits.lineBytes)
      throw tooLarge(name, `it is blank for more than ${mebibytes(fileLimits.lineBytes)}. Remove the empty lines.`);
    line += countLines(text);
    yield text;
  }
  yield heldBack + decode();
}

/** Only for the message, since a decoder does not say where it failed. A chunk may begin inside a sound character. */
function linesBeforeFault(chunk: Buffer | undefined, head: Buffer, encoding: string | undefined): number {
  const marked = decoderFor(head, encoding, false).decode(chunk);
  return countLines(marked.replace(/^\ufffd+/, '').split('\ufffd')[0]);
}

/** Line ends of any of the three kinds. */
export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  for (let at = text.indexOf('\r'); at >= 0; at = text.indexOf('\r', at + 1)) if (text[at + 1] !== '\n') count++;
  return count;
}

export function lineTooLong(name: string, line: number): OnyxError {
  const cause = `it is longer than the limit of ${mebibytes(fileLimits.lineBytes)}.`;
  return tooLarge(`${name}, line ${figure(line)}`, `${cause} Look for a quote or bracket that is never closed.`);
}

export interface Line {
  at: number;
  text: string;
}

/** The lines that are not blank. */
export async function* linesOf(name: string, chunks: AsyncIterable<string>): AsyncGenerator<Line[]> {
  let at = 0;
  let open = '';
  for await (const chunk of chunks) {
    const pieces = chunk.split(/\r\n|\n|\r/);
    pieces[0] = open + pieces[0];
    if (pieces[0].length > fileLimits.lineBytes) throw lineTooLong(name, at + 1);
    open = pieces.pop() ?? '';
    const lines: Line[] = [];
    for (const text of pieces) {
      at++;
      if (/\S/.test(text)) lines.push({ at, text });
    }
    yield lines;
  }
  if (/\S/.test(open)) yield [{ at: at + 1, text: open }];
}

/** What a chat or a README puts around the text that is copied from it. */
export function isFence(line: string): boolean {
  return /^```\w*\s*$/.test(line);
}
