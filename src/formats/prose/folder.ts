/** Finds the Markdown and text files in a folder, and reads one. */
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { extensionOf } from '../detect.js';
import { openInput } from '../input.js';
import { fileFailure, invalid, mebibytes, tooLarge } from '../problems.js';
import { openText } from '../text/lines.js';
import type { ReadOptions } from '../types.js';

export const markdownExtensions: readonly string[] = ['md', 'markdown', 'mdx'];
export const documentExtensions: readonly string[] = [...markdownExtensions, 'txt', 'text', 'rst', 'adoc', 'org'];

/** The longest novels take a tenth of this. */
const mostDocumentLength = 64 * 2 ** 20;

export interface Listing {
  /** In the order of their names. */
  documents: string[];
  /** What was passed over: hidden names, node_modules, links to folders, and files of other kinds. */
  skipped: string[];
}

export function isDocument(path: string): boolean {
  return documentExtensions.includes(extensionOf(path));
}

export async function listFolder(folder: string, found: Listing = { documents: [], skipped: [] }): Promise<Listing> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error) => {
    throw fileFailure(folder, 'read', error);
  });
  for (const entry of entries.sort((one, other) => (one.name < other.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.name.startsWith('.') || entry.name === 'node_modules') found.skipped.push(path);
    else if (entry.isDirectory()) await listFolder(path, found);
    else if (isDocument(path) && (await stat(path).catch(() => undefined))?.isFile()) found.documents.push(path);
    else found.skipped.push(path);
  }
  return found;
}

/** The whole text, with one kind of line end, so that saving a file on another system changes no chunk. */
export async function readDocument(path: string, options: ReadOptions): Promise<string> {
  const input = await openInput(path, options.signal);
  try {
    let text = '';
    for await (const part of (await openText(input, options))('read')) {
      text += part.replace(/\r\n?/g, '\n');
      if (part.includes('\0')) throw invalid(path, 'it is not text: it has zero bytes. Move it, or save it as UTF-8.');
      if (text.length > mostDocumentLength) {
        throw tooLarge(path, `it is longer than the limit of ${mebibytes(mostDocumentLength)}. Split it.`);
      }
    }
    return text;
  } finally {
    await input.close();
  }
}
