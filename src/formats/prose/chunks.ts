/** Cuts a text into chunks with LangChain's splitter, which tries the largest kind of break first. */
import { RecursiveCharacterTextSplitter } from '../../bundled/text-splitter.js';

/** In English, about the 256 tokens that small sentence models were trained on. */
export const DEFAULT_CHUNK_LENGTH = 1000;

const headings = ['\n# ', '\n## ', '\n### ', '\n#### '];
const sentenceEnds = ['. ', '。'];
const breaks = ['\n\n', '\n', ...sentenceEnds, ' ', ''];

class Splitter extends RecursiveCharacterTextSplitter {
  /** The library would begin a chunk with the full stop before it, and could cut a character such as an emoji in two. */
  protected override splitOnSeparator(text: string, separator: string): string[] {
    if (separator === '') return Array.from(text);
    if (!sentenceEnds.includes(separator)) return super.splitOnSeparator(text, separator);
    return text.split(separator).map((part, index, all) => (index + 1 < all.length ? part + separator : part));
  }
}

/** Chunks of up to `length` characters. Within a section, each may repeat up to a tenth of the one before. */
export async function chunksOf(text: string, length: number, isMarkdown: boolean): Promise<string[]> {
  const separators = isMarkdown ? [...headings, ...breaks] : breaks;
  const splitter = new Splitter({ chunkSize: length, chunkOverlap: Math.floor(length / 10), separators });
  const chunks = await splitter.splitText(text);
  return isMarkdown ? withHeadingsJoined(chunks, length) : chunks;
}

/** A heading alone would match a query well and then tell nothing. It goes before the next chunk, on top of its length. */
function withHeadingsJoined(chunks: string[], length: number): string[] {
  const joined: string[] = [];
  for (const chunk of chunks) {
    const before = joined.at(-1) ?? '';
    const isHeading = before.length < length && before.split(/\n+/).every((line) => /^#{1,6} /.test(line));
    if (isHeading) joined[joined.length - 1] = `${before}\n\n${chunk}`;
    else joined.push(chunk);
  }
  return joined;
}
