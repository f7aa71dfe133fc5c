import type { Hit, PartialRecord, QueryHit } from '../../index.js';
import { shortFloat } from '../../short-float.js';
import { type Fact, printFacts, printTable, shorten } from './table.js';

/** How much of a vector a terminal shows. A pipe gets all of it. */
const vectorWidth = 100;

/** A record or hit that `JSON.stringify` prints with its vector as an array. */
export function toJson(record: PartialRecord): object {
  return record.vector ? { ...record, vector: Array.from(record.vector, shortFloat) } : record;
}

function formatVector(vector: Float32Array): string {
  const text = `[${Array.from(vector, shortFloat).join(', ')}]`;
  return process.stdout.isTTY ? shorten(text, vectorWidth) : text;
}

/** The metadata of a document's chunk only repeats its id, and would take the room of the text that was searched for. */
function formatMetadata(hit: Hit | QueryHit): string {
  const { source, chunk, ...rest } = hit.metadata ?? {};
  const repeatsId = 'score' in hit && hit.id === `${source}#${chunk}` && Object.keys(rest).length === 0;
  return hit.metadata && !repeatsId ? JSON.stringify(hit.metadata) : '';
}

export function printHits(hits: (Hit | QueryHit)[]): Promise<void> {
  const figures = hits.map((hit) => ('score' in hit ? hit.score : hit.distance));
  const decimals = figures.some((figure) => Math.abs(figure) >= 100) ? 2 : 4;
  return printTable(
    [
      { title: 'id' },
      { title: hits.some((hit) => 'score' in hit) ? 'score' : 'distance', align: 'right' },
      { title: 'text', cut: true },
      { title: 'metadata', cut: true },
      { title: 'vector', cut: true },
    ],
    hits.map((hit, rank) => [
      hit.id,
      figures[rank].toFixed(decimals),
      hit.text ?? '',
      formatMetadata(hit),
      hit.vector ? formatVector(hit.vector) : '',
    ]),
  );
}

export function printRecord({ id, text, metadata, sparse, vector }: PartialRecord): Promise<void> {
  const facts: Fact[] = [['id', id]];
  if (text !== undefined) facts.push(['text', text]);
  if (metadata) facts.push(['metadata', JSON.stringify(metadata)]);
  if (sparse) facts.push(['sparse', JSON.stringify(sparse)]);
  if (vector) facts.push(['vector', formatVector(vector)]);
  return printFacts(facts);
}
