/**
 * Reads documents and tables into passages with ids, and knows which stored records came from them. All of it is read
 * and checked before any is embedded, so that a bad file is told at once and not after an hour.
 */
import { statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { checkOptions } from '../../formats/check-options.js';
import { extensionOf } from '../../formats/detect.js';
import type { Description, ReadOptions } from '../../formats/index.js';
import { chunksOf, DEFAULT_CHUNK_LENGTH } from '../../formats/prose/chunks.js';
import {
  documentExtensions,
  isDocument,
  listFolder,
  markdownExtensions,
  readDocument,
} from '../../formats/prose/folder.js';
import { openTextTable } from '../../formats/prose/text-table.js';
import { type ImportRecord, OnyxError, recordBytes, type StoredRecord } from '../../index.js';
import { UsageError } from '../failure.js';
import { type FileFlags, readOptionsOf, sourceOf } from '../options/file.js';
import { isInside } from '../options/open.js';
import { say } from '../output/output.js';
import { shorten } from '../output/table.js';
import { counted, formatBytes } from '../output/units.js';
import { type Corpus, digestOf, type Passage } from './changes.js';

export interface CorpusFlags extends FileFlags {
  /** False under `--no-embed`. */
  embed?: string | false;
  chunkSize?: number;
  base?: string;
}

/** About half a million chunks, which take a processor hours to embed. */
const MOST_BYTES = 500e6;
/** About the 512 tokens that most sentence models read. */
const LONG_TEXT_LENGTH = 2000;

export async function readCorpus(paths: string[], flags: CorpusFlags): Promise<Corpus> {
  const options = await readOptionsOf(flags);
  checkOptions(options);
  const reading = new Reading(flags, options);
  try {
    for (const path of paths) {
      if (path !== '-' && statSync(path, { throwIfNoEntry: false })?.isDirectory()) await reading.addFolder(path);
      else if (options.format === undefined && isDocument(path)) await reading.addFile(path);
      else await reading.addTable(path);
    }
  } finally {
    // After a failure, a writer that keeps the pipe open would keep this process waiting.
    if (paths.includes('-')) process.stdin.destroy();
  }
  return { passages: reading.passages, owns: (record) => reading.owns(record) };
}

class Reading {
  readonly passages = new Map<string, Passage>();
  /** Absolute paths: true for those that were named, and false for what was passed over inside them. */
  private readonly covered = new Map<string, boolean>();
  private readonly rowIds = new Set<string>();
  private bytes = 0;

  constructor(
    private readonly flags: CorpusFlags,
    private readonly options: ReadOptions,
  ) {}

  async addFolder(folder: string): Promise<void> {
    const { documents, skipped } = await listFolder(folder);
    if (documents.length === 0) {
      // A drive that is not mounted looks like this too, and must not empty the collection.
      const cause = `${folder}: it has no Markdown or text files (${documentExtensions.join(', ')}), so nothing was changed.`;
      const remedy = 'Name tables one by one, as in FOLDER/*.csv. "onyx delete" removes records.';
      throw new OnyxError('INVALID_ARGUMENT', `${cause} ${remedy}`);
    }
    this.covered.set(resolve(folder), true);
    for (const path of skipped) if (!this.covered.has(resolve(path))) this.covered.set(resolve(path), false);
    let chunks = 0;
    for (const path of documents) chunks += await this.addDocument(path);
    say(`${folder}: ${counted(documents.length, 'file')}, in ${counted(chunks, 'chunk')}.`);
    const shown = skipped.map((path) => relative(folder, path)).join(', ');
    if (shown) say(`note: Passed over what is hidden or is not Markdown or text: ${shorten(shown, 200)}`);
  }

  async addFile(path: string): Promise<void> {
    this.covered.set(resolve(path), true);
    say(`${path}: ${counted(await this.addDocument(path), 'chunk')}.`);
  }

  async addTable(path: string): Promise<void> {
    const reader = await openTextTable(sourceOf(path), this.options);
    const mayBeCutOff = this.flags.embed !== false && this.flags.chunkSize === undefined;
    const tally = { rows: 0, blank: 0, repeated: 0, long: 0 };
    try {
      for await (const row of reader.records()) {
        const id = String(row.id ?? digestOf(row).slice(0, 24));
        tally.rows++;
        if (this.rowIds.has(id)) tally.repeated++;
        if (!row.text?.trim()) tally.blank++;
        else if (row.text.length > LONG_TEXT_LENGTH && mayBeCutOff) tally.long++;
        await this.addRow(id, row);
      }
    } finally {
      await reader.close();
    }
    describeTable(reader.description, tally);
  }

  /** A table may be one of many, so a row that it lacks is not its own. A row that it has is, with all its chunks. */
  owns({ id, metadata }: StoredRecord): boolean {
    const { source, chunk, chunkOf } = metadata ?? {};
    if (this.rowIds.has(id)) return true;
    if (typeof chunkOf === 'string' && id === `${chunkOf}#${chunk}`) return this.rowIds.has(chunkOf);
    if (typeof source !== 'string' || id !== `${source}#${chunk}`) return false;
    let path = resolve(this.flags.base ?? '/', source);
    // Chunks that were named under --base and those that were not are never taken for each other.
    if (this.nameOf(path) !== source) return false;
    while (!this.covered.has(path) && path !== dirname(path)) path = dirname(path);
    return this.covered.get(path) ?? false;
  }

  private nameOf(path: string): string {
    return this.flags.base === undefined ? resolve(path) : relative(this.flags.base, path);
  }

  private async addDocument(path: string): Promise<number> {
    const { base, chunkSize = DEFAULT_CHUNK_LENGTH } = this.flags;
    if (base !== undefined && !isInside(path, base)) throw new UsageError(`${path} is not inside --base ${base}.`);
    const source = this.nameOf(path);
    const isMarkdown = markdownExtensions.includes(extensionOf(path));
    const chunks = await chunksOf(await readDocument(path, this.options), chunkSize, isMarkdown);
    for (const [index, text] of chunks.entries()) {
      this.add({ id: `${source}#${index + 1}`, text, metadata: { source, chunk: index + 1 } });
    }
    return chunks.length;
  }

  private async addRow(id: string, { text = '', metadata }: ImportRecord): Promise<void> {
    if (this.rowIds.has(id)) this.dropRow(id);
    this.rowIds.add(id);
    const { chunkSize = Number.POSITIVE_INFINITY } = this.flags;
    if (text.trim() === '') return;
    if (text.length <= chunkSize) return this.add({ id, text, metadata });
    if (metadata && ('chunk' in metadata || 'chunkOf' in metadata)) {
      const cause =
        'A row that is to be split has "chunk" or "chunkOf" in its metadata, where its chunks are numbered.';
      throw new OnyxError('INVALID_ARGUMENT', `${cause} Rename that column, or leave out --chunk-size.`);
    }
    for (const [index, part] of (await chunksOf(text, chunkSize, false)).entries()) {
      this.add({ id: `${id}#${index + 1}`, text: part, metadata: { ...metadata, chunkOf: id, chunk: index + 1 } });
    }
  }

  /** Of rows with one id the last counts, as in any import. */
  private dropRow(id: string): void {
    this.passages.delete(id);
    for (let chunk = 1; this.passages.get(`${id}#${chunk}`)?.metadata?.chunkOf === id; chunk++) {
      this.passages.delete(`${id}#${chunk}`);
    }
  }

  private add(passage: Passage): void {
    this.bytes += recordBytes(passage);
    if (this.bytes > MOST_BYTES) {
      const cause = `There is more text than the limit of ${formatBytes(MOST_BYTES)} for one run.`;
      throw new OnyxError('TOO_LARGE', `${cause} Import a part of the folders or rows at a time.`);
    }
    this.passages.set(passage.id, passage);
  }
}

function describeTable(
  { files, format, columns, notes }: Description,
  { rows, blank, repeated, long }: Record<'rows' | 'blank' | 'repeated' | 'long', number>,
): void {
  const parts = [`text from "${columns.text}"`];
  if (columns.id !== undefined) parts.unshift(`ids from "${columns.id}"`);
  if (columns.metadata.length > 0) parts.push(`metadata from ${shorten(columns.metadata.join(', '), 200)}`);
  say(`${files[0]}: ${format}, ${counted(rows, 'row')}; ${parts.join('; ')}.`);
  const remarks = [
    columns.id === undefined && 'Ids are digests of the rows, so an edited row is added beside its old version.',
    blank > 0 && `Left out ${counted(blank, 'row')} with no text.`,
    repeated > 0 && `An earlier id comes again in ${counted(repeated, 'row')}. Only the last row with each is kept.`,
    long > 0 && `The model may read only the start of ${counted(long, 'long row')}. --chunk-size 1000 splits rows.`,
  ];
  for (const note of [...notes, ...remarks]) if (note) say(`note: ${note}`);
}
