// How well each signal ranks SciFact's abstracts for its claims, by the labels of SciFact's authors.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { generateKey, open, type QueryOptions } from '../../dist/index.js';
import { readMatrix, row } from '../data/data-set.js';

export interface Claim {
  text: string;
  relevant: string[];
}

const K = 10;

const WAYS: Record<string, (text: string, vector: Float32Array) => QueryOptions> = {
  text: (text) => ({ text }),
  vector: (_, vector) => ({ vector }),
  'both, rrf': (text, vector) => ({ text, vector }),
  'both, minmax': (text, vector) => ({ text, vector, fusion: 'minmax' }),
  'both, dbsf': (text, vector) => ({ text, vector, fusion: 'dbsf' }),
  'both, rrf, depth 10': (text, vector) => ({ text, vector, depth: 10 }),
  'both, rrf, depth 100': (text, vector) => ({ text, vector, depth: 100 }),
  'both, minmax, depth 100': (text, vector) => ({ text, vector, fusion: 'minmax', depth: 100 }),
};

function parseLines<Line>(bytes: Buffer): Line[] {
  const lines = bytes.toString().trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}

export function readClaims(folder: string): Claim[] {
  return parseLines(readFileSync(join(folder, 'queries.jsonl')));
}

function gainOf(isRelevant: boolean[]): number {
  return isRelevant.slice(0, K).reduce((total, relevant, rank) => total + Number(relevant) / Math.log2(rank + 2), 0);
}

export async function measureQuality(folder: string, sets: string, work: string): Promise<object> {
  const abstracts = parseLines<{ id: string; text: string }>(gunzipSync(readFileSync(join(folder, 'corpus.jsonl.gz'))));
  const claims = readClaims(folder);
  const vectors = await readMatrix(join(sets, 'scifact.fbin'));
  const queries = await readMatrix(join(sets, 'scifact-query.fbin'));
  const database = await open(join(work, 'scifact'), { key: generateKey() });
  const settings = { dimensions: vectors.dimensions, recordLayout: 'packed', textIndex: true } as const;
  const collection = await database.createCollection('abstracts', settings);
  await collection.import(abstracts.map(({ id, text }, index) => ({ id, text, vector: row(vectors, index) })));
  const ndcg: Record<string, number> = {};
  for (const [name, optionsFor] of Object.entries(WAYS)) {
    ndcg[name] = 0;
    for (const [index, { text, relevant }] of claims.entries()) {
      const hits = await collection.query({ ...optionsFor(text, row(queries, index)), k: K });
      const gain = gainOf(hits.map(({ id }) => relevant.includes(id)));
      ndcg[name] += gain / gainOf(relevant.map(() => true)) / claims.length;
    }
  }
  const { textIndexBytes } = (await collection.info()).memory;
  await database.close();
  return { ndcg, textIndexBytes, textBytes: abstracts.reduce((total, { text }) => total + Buffer.byteLength(text), 0) };
}
