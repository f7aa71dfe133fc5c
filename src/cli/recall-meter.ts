import { type Hit, OnyxError } from '../index.js';
import { warn } from './output/output.js';
import { counted, formatRounded } from './output/units.js';

/** Scores answers, in order, against ground truth that names each query's neighbours by row number. */
export class RecallMeter {
  readonly #path: string;
  readonly #truth: Int32Array[];
  readonly #k: number;
  readonly #milliseconds: number[] = [];
  #found = 0;
  #wanted = 0;

  private constructor(path: string, truth: Int32Array[], k: number) {
    this.#path = path;
    this.#truth = truth;
    this.#k = k;
  }

  static async open(path: string, k: number, queries: number | undefined): Promise<RecallMeter> {
    const { readTruth } = await import('../formats/index.js');
    const meter = new RecallMeter(path, await readTruth(path), k);
    meter.#checkCovers(queries ?? 1);
    const shortest = meter.#truth.reduce((least, row) => Math.min(least, row.length), k);
    if (shortest < k) {
      const message = `${path} has only ${counted(shortest, 'neighbour')} for each query. Lower -k from ${k} to that.`;
      throw new OnyxError('INVALID_ARGUMENT', message);
    }
    return meter;
  }

  add(hits: Hit[], milliseconds: number): void {
    const query = this.#milliseconds.length;
    this.#checkCovers(query + 1);
    if (query === 0 && hits.some(({ id }) => !/^\d+$/.test(id))) {
      warn('Ground truth names records by row number, but these ids are not numbers, so recall means nothing.');
    }
    // Some files pad a short answer with -1.
    const rows = this.#truth[query].subarray(0, this.#k).filter((row) => row >= 0);
    const nearest = new Set(Array.from(rows, String));
    this.#found += hits.filter(({ id }) => nearest.has(id)).length;
    this.#wanted += nearest.size;
    this.#milliseconds.push(milliseconds);
  }

  summary(): string {
    const sorted = this.#milliseconds.toSorted((left, right) => left - right);
    const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
    const recall = (this.#wanted === 0 ? 1 : this.#found / this.#wanted).toFixed(4);
    const queries = counted(sorted.length, 'query', 'queries');
    return `recall@${this.#k} ${recall}, median latency ${formatRounded(median)} ms, ${queries}`;
  }

  #checkCovers(queries: number): void {
    if (queries <= this.#truth.length) return;
    const answers = `${this.#path} answers ${counted(this.#truth.length, 'query', 'queries')}`;
    throw new OnyxError('INVALID_ARGUMENT', `${answers}, and there are more. Give the truth for these queries.`);
  }
}
