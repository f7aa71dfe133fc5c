/**
 * Brings a collection in line with the text that was read, and embeds only what differs.
 *
 * How much differs is a secret, and the size of a write is public. So every run makes the same three calls: one pass over
 * the whole collection, to compare; one import, whose size is rounded up; and one deletion by a filter, which looks the
 * same whatever it matches. The time that embedding takes still follows the changed text. Only `all` hides that.
 */

import { createHash } from 'node:crypto';
import type { Metadata, NewRecord, StoredRecord } from '../../index.js';
import type { Embedder } from '../../integrations/embed.js';
import { interrupted } from '../interrupt.js';
import { showProgress, showStep } from '../output/progress.js';
import type { Reachable } from '../reach.js';
import { NO_VECTOR } from './words-alone.js';

/** A record that has no vector yet. */
export interface Passage {
  id: string;
  text: string;
  metadata?: Metadata;
}

export interface Corpus {
  passages: Map<string, Passage>;
  /** Whether a stored record came from these files, and so has to go if they do not have it any more. */
  owns(record: StoredRecord): boolean;
}

export interface Changes {
  imported: number;
  unchanged: number;
  removed: number;
}

interface Comparison {
  changed: Passage[];
  goneIds: string[];
  /** A record that has not changed, to pad with if none has. */
  spare: StoredRecord | undefined;
}

const LEAST_BATCH = 16;

/** A digest of what a record says. Metadata is stored as JSON, so that is how it is compared. */
export function digestOf({ text, metadata }: Omit<Passage | StoredRecord, 'id'>): string {
  return createHash('sha256')
    .update(JSON.stringify([text, metadata ?? {}]))
    .digest('hex');
}

/** `embed` is undefined for a collection that is searched by words alone. */
export async function applyChanges(
  collection: Reachable,
  corpus: Corpus,
  embed: Embedder | undefined,
  { all = false }: { all?: boolean },
): Promise<Changes> {
  const total = corpus.passages.size;
  const comparison = await compare(collection, corpus, all);
  const { changed, goneIds } = comparison;
  const count = Math.min(total, Math.max(LEAST_BATCH, 2 ** Math.ceil(Math.log2(changed.length))));
  await collection.import(paddedRecords(comparison, embed, count), {
    count,
    // The import reads at the pace of the embedding, which has a bar of its own.
    onProgress: (progress) => progress.phase !== 'reading' && showProgress(progress),
    signal: interrupted,
  });
  const removed = await collection.deleteWhere({ $id: { $in: goneIds } });
  return { imported: changed.length, unchanged: total - changed.length, removed };
}

async function compare(collection: Reachable, { passages, owns }: Corpus, all: boolean): Promise<Comparison> {
  const unchanged = new Set<string>();
  const goneIds: string[] = [];
  let spare: StoredRecord | undefined;
  for await (const record of collection.export()) {
    interrupted.throwIfAborted();
    const passage = passages.get(record.id);
    if (passage === undefined) {
      if (owns(record)) goneIds.push(record.id);
    } else if (!all && digestOf(passage) === digestOf(record)) {
      unchanged.add(record.id);
      spare ??= record;
    }
  }
  return { changed: [...passages.values()].filter(({ id }) => !unchanged.has(id)), goneIds, spare };
}

/** The changed records, and then one record again and again: a batch is counted before its repeats are dropped. */
async function* paddedRecords(
  { changed, spare }: Comparison,
  embed: Embedder | undefined,
  count: number,
): AsyncGenerator<NewRecord> {
  let last: NewRecord | undefined = spare;
  for (const [index, passage] of changed.entries()) {
    const [vector] = embed ? await embed([passage.text]) : [NO_VECTOR];
    showStep(embed ? 'Embedding' : 'Reading', index + 1, changed.length);
    last = { ...passage, vector };
    yield last;
  }
  for (let sent = changed.length; last && sent < count; sent++) yield last;
}
