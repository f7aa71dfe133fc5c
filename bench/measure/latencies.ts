import { quantile } from './timing.js';

export interface Percentiles {
  calls: number;
  failures: number;
  medianMs: number;
  p99Ms: number;
  p999Ms: number;
  longestMs: number;
}

/** Times calls of one kind. One that fails is counted, and the run goes on. */
export class Latencies {
  private readonly samples: number[] = [];
  private failures = 0;

  async time(call: () => Promise<unknown>): Promise<void> {
    const start = performance.now();
    await call().catch((error: Error) => {
      if (this.failures++ === 0) console.error(`A call failed: ${error.message}`);
    });
    this.samples.push(performance.now() - start);
  }

  percentiles(): Percentiles {
    const [medianMs, p99Ms, p999Ms, longestMs] = [0.5, 0.99, 0.999, 1].map((share) => quantile(this.samples, share));
    return { calls: this.samples.length, failures: this.failures, medianMs, p99Ms, p999Ms, longestMs };
  }
}
