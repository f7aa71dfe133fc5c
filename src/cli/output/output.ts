import { once } from 'node:events';
import { styleText } from 'node:util';
import { interrupted } from '../interrupt.js';
import { clearProgress } from './progress.js';

/** Characters that a terminal obeys instead of showing: controls, line separators and changes of writing direction. */
const unprintable = /[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu;
const shortEscapes: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** The text with everything that could steer a terminal written as an escape, in JSON's spelling. */
export function printable(text: string): string {
  return text.replace(
    unprintable,
    (character) => shortEscapes[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Styles text for a terminal, and leaves it alone in a pipe or under `NO_COLOR`. */
export function styled(style: 'bold' | 'red' | 'yellow', text: string, stream: NodeJS.WriteStream): string {
  const plain = !stream.isTTY || Boolean(process.env.NO_COLOR) || process.env.TERM === 'dumb';
  return plain ? text : styleText(style, text, { validateStream: false });
}

/** Writes results at the reader's pace. Ctrl-C ends only a wait, so that work which did finish is still reported. */
export async function write(chunk: string | Uint8Array): Promise<void> {
  if (process.stdout.isTTY) clearProgress();
  if (!process.stdout.write(chunk)) await once(process.stdout, 'drain', { signal: interrupted });
}

/** Prints a line of results. The caller has made any stored text in it `printable`. */
export function printLine(line: string): Promise<void> {
  return write(`${line}\n`);
}

/** Prints one line of JSON Lines. */
export function printJson(value: unknown): Promise<void> {
  return printLine(printable(JSON.stringify(value)));
}

/** Tells the user something on standard error. */
export function say(message: string): void {
  sayLabelled('', message);
}

export function warn(message: string): void {
  sayLabelled(styled('yellow', 'warning: ', process.stderr), message);
}

export function sayError(message: string): void {
  sayLabelled(styled('red', 'error: ', process.stderr), message);
}

function sayLabelled(label: string, message: string): void {
  clearProgress();
  process.stderr.write(`${label}${printable(message)}\n`);
}
